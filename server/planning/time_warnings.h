#pragma once

#include <string>
#include <vector>

#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// One for each relation that `time` does not bound, and that may have its times under another name.
// Such a loader is not refused, since a relation may well be timeless.
std::vector<std::string> warn_of_unbounded_relations(const Schema& schema, const LoaderPlan& plan);

}  // namespace graphfeed
