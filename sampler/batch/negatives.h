#pragma once

#include <vector>

#include "graphfeed/sampler/batch/links.h"
#include "graphfeed/sampler/kernels/edge_view.h"

namespace graphfeed {

// Fills in `negatives` and `valid`, wherever the plan asks for them. `stored` is the plain view,
// and `view` the loader's.
BatchCost draw_negatives(const Cluster& cluster, const EdgeView& stored, const EdgeView& view,
                         const LoaderPlan& plan, uint64_t epoch, uint64_t step,
                         std::vector<Links>& links);

}  // namespace graphfeed
