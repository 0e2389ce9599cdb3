#pragma once

#include "graphfeed/common/batch_cost.h"

namespace graphfeed {

// Sums over the batches that a loader has delivered.
struct LoaderStats : BatchCost {
  uint64_t batches = 0;
  double wait_seconds = 0;  // How long the trainer waited for them.
};

}  // namespace graphfeed
