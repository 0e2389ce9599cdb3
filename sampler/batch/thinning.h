#pragma once

#include <functional>

#include "graphfeed/sampler/batch/loader_plan.h"

// Thinning: a batch that is over `max_batch_bytes` has its last hop drawn again at a lower fanout.
// Unlike truncating its edges, that keeps each rule's distribution, and takes from hubs first.
namespace graphfeed {

// Bisects the caps below `widest` to find the highest that fits, and leaves the batch sampled with
// that cap. `size_at` samples the batch with a cap on the last fanout, and returns its size. Throws
// if no cap fits, or if the loader does not thin.
void thin(const LoaderPlan& plan, uint64_t size, int64_t widest,
          const std::function<uint64_t(int64_t cap)>& size_at);

}  // namespace graphfeed
