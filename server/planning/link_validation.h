#pragma once

#include <set>
#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

using Reverses = std::vector<std::set<uint32_t>>;  // By relation.

Reverses find_reverses(const Schema& schema, const v1::RegisterLoaderRequest& request);

// Checks the options for links, negatives and reverses, and adds them to an otherwise complete
// plan.
void validate_links(const Schema& schema, const v1::RegisterLoaderRequest& request,
                    LoaderPlan& plan);

}  // namespace graphfeed
