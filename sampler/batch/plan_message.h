#pragma once

#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

v1::LoaderPlan to_message(const LoaderPlan& plan);
LoaderPlan from_message(const v1::LoaderPlan& message);

}  // namespace graphfeed
