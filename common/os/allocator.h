#pragma once

#include <malloc.h>

#include "graphfeed/common/arithmetic.h"

namespace graphfeed {

// Makes malloc keep freed memory. gRPC allocates and frees megabytes for each batch, and Arrow for
// each page. By default malloc returns them to the system, and faulting them in again costs more
// than moving the rows that fill them.
inline void keep_freed_memory(int most = 128 * kMiB) {
#if defined(__GLIBC__)
  mallopt(M_MMAP_THRESHOLD, most / 4);
  mallopt(M_TRIM_THRESHOLD, most);
#endif
}

// Returns the kept memory to the system. Call it when the work that would reuse it is over.
inline void release_freed_memory() {
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

}  // namespace graphfeed
