#include "graphfeed/partitioner/large_vector.h"

#include <sys/mman.h>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

// The kernel aligns a mapping of whole huge pages.
void* allocate_large(size_t bytes) {
  if (bytes < kHugePage) return operator new(bytes);
  const size_t length = round_up(bytes, kHugePage);
  void* memory = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail_errno("cannot map {}", format_bytes(bytes));
  madvise(memory, length, MADV_HUGEPAGE);
  return memory;
}

void free_large(void* memory, size_t bytes) noexcept {
  if (bytes < kHugePage) return operator delete(memory);
  munmap(memory, round_up(bytes, kHugePage));
}

}  // namespace graphfeed
