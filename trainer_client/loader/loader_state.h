#pragma once

#include <cstdint>

#include "graphfeed/common/terms.h"

namespace graphfeed {

inline constexpr uint64_t kLoaderStateVersion = 1;

// A loader's progress, for resuming. docs/guides/resuming.md specifies it.
struct LoaderState {
  uint64_t version = kLoaderStateVersion;
  uint64_t epoch = 0;
  uint64_t step = 0;  // The step of the next batch.
  LoaderTerms terms;  // Everything that decides the batches, for comparison when resuming.
};

}  // namespace graphfeed
