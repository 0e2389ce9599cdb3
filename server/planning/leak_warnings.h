#pragma once

#include <string>
#include <vector>

#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// One for each relation that `time` or `edge_mask` may be meant to cover, and does not. Such a
// loader is not refused, since a relation may well be timeless, and released programs go on.
std::vector<std::string> warn_of_leaks(const Schema& schema,
                                       const v1::RegisterLoaderRequest& request,
                                       const LoaderPlan& plan);

}  // namespace graphfeed
