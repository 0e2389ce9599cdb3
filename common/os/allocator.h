#pragma once

#include <malloc.h>

#include "graphfeed/common/arithmetic.h"

namespace graphfeed {

// gRPC takes and frees megabytes for each batch. By default malloc hands them back to the system,
// and faulting them in again costs more than moving the rows that fill them.
inline void keep_freed_memory() {
#if defined(__GLIBC__)
  mallopt(M_MMAP_THRESHOLD, 32 * kMiB);
  mallopt(M_TRIM_THRESHOLD, 128 * kMiB);
#endif
}

}  // namespace graphfeed
