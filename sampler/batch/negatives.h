#pragma once

#include <vector>

#include "graphfeed/sampler/batch/links.h"
#include "graphfeed/sampler/kernels/edge_view.h"

namespace graphfeed {

// Fills in each relation's `negatives` and `valid`, as the plan requires. `stored` is the
// unfiltered view, and `view` is the loader's. May block on other servers.
BatchCost draw_negatives(const Cluster& cluster, const EdgeView& stored, const EdgeView& view,
                         const LoaderPlan& plan, uint64_t epoch, uint64_t step,
                         std::vector<Links>& links);

}  // namespace graphfeed
