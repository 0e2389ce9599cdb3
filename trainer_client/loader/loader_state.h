#pragma once

#include <cstdint>

#include "graphfeed/common/terms.h"

namespace graphfeed {

inline constexpr uint64_t kLoaderStateVersion = 1;

// Where a loader has got to, and what kind of loader it is. docs/guides/failures.md is the specification.
struct LoaderState {
  uint64_t version = kLoaderStateVersion;
  uint64_t epoch = 0;
  uint64_t step = 0;  // Of the next batch.
  LoaderTerms terms;
};

}  // namespace graphfeed
