#pragma once

#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// Resolves `time`, in either form, and `time_window`.
void add_times(const Schema& schema, const v1::RegisterLoaderRequest& request, LoaderPlan& plan);

}  // namespace graphfeed
