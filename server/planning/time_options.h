#pragma once

#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// Adds `time` (one name, or one per type or relation) and `time_window` to the plan.
void add_times(const Schema& schema, const v1::RegisterLoaderRequest& request, LoaderPlan& plan);

}  // namespace graphfeed
