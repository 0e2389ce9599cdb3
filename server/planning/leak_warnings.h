#pragma once

#include <string>
#include <vector>

#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// Returns a warning for each relation that `time` or `edge_mask` may be meant to cover but does
// not. These are not errors, since a relation may really have no times, and existing programs must
// keep working.
std::vector<std::string> warn_of_leaks(const Schema& schema,
                                       const v1::RegisterLoaderRequest& request,
                                       const LoaderPlan& plan);

}  // namespace graphfeed
