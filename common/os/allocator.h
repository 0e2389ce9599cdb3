#pragma once

#include <malloc.h>

#include "graphfeed/common/arithmetic.h"

namespace graphfeed {

// gRPC takes and frees megabytes for each batch, and Arrow for each page. By default malloc hands
// them back to the system, and faulting them in again costs more than moving the rows that fill
// them.
inline void keep_freed_memory(int most = 128 * kMiB) {
#if defined(__GLIBC__)
  mallopt(M_MMAP_THRESHOLD, most / 4);
  mallopt(M_TRIM_THRESHOLD, most);
#endif
}

// For when the work that would have used it again is over.
inline void release_freed_memory() {
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

}  // namespace graphfeed
