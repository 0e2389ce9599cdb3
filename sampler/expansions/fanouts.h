#pragma once

#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/proto/graphfeed.pb.h"

namespace graphfeed {

// Checks a request's fanouts, and returns them by hop and relation.
std::vector<std::vector<int64_t>> resolve_fanouts(const Schema& schema,
                                                  const v1::RegisterLoaderRequest& request);

}  // namespace graphfeed
