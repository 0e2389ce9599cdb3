#pragma once

#include <functional>

#include "graphfeed/sampler/batch/loader_plan.h"

// A batch that is over `max_batch_bytes` has its last hop drawn again at a lower fanout. Unlike
// cutting off its edges, that keeps each rule's distribution, and takes first from the hubs.
namespace graphfeed {

// `size_at` samples the batch with a cap on the last fanout, and returns its size. This bisects the
// caps below `widest`, and the last one that it tries fits. Throws if none does, or if the loader
// does not thin.
void thin(const LoaderPlan& plan, uint64_t size, int64_t widest,
          const std::function<uint64_t(int64_t cap)>& size_at);

}  // namespace graphfeed
