#pragma once

#include <sys/mman.h>

#include <new>
#include <utility>
#include <vector>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/work_context.h"

namespace graphfeed {

template <typename T>
struct ScratchAllocator {
  using value_type = T;

  ScratchAllocator() = default;
  template <typename Other>
  explicit ScratchAllocator(const ScratchAllocator<Other>&) {}
  bool operator==(const ScratchAllocator&) const = default;

  static bool is_large(size_t count) { return count * sizeof(T) >= kHugePage / 2; }
  static std::align_val_t alignment(size_t count) {
    return std::align_val_t{is_large(count) ? kHugePage : kCacheLine};
  }

  static size_t bytes_for(size_t count) {
    return round_up(count * sizeof(T), static_cast<size_t>(alignment(count)));
  }

  T* allocate(size_t count) {
    if (WorkContext* work = current_work()) work->take(bytes_for(count));
    void* memory = ::operator new(bytes_for(count), alignment(count));
    if (is_large(count)) madvise(memory, bytes_for(count), MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, size_t count) {
    // Otherwise the kernel would in time fill the huge pages again around whatever malloc keeps.
    if (is_large(count)) madvise(static_cast<void*>(memory), bytes_for(count), MADV_NOHUGEPAGE);
    ::operator delete(static_cast<void*>(memory), alignment(count));
    if (WorkContext* work = current_work()) work->give_back(bytes_for(count));
  }

  void construct(T*) {}
  void construct(T* element, const T& value) { *element = value; }
};

// A vector for working memory that holds plain values and is kept from batch to batch. resize()
// leaves new elements uninitialised, and large buffers use huge pages. Allocations are charged to
// the thread's WorkContext, and throw if its budget has no room.
template <typename T>
using Scratch = std::vector<T, ScratchAllocator<T>>;

}  // namespace graphfeed
