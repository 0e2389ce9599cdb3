#pragma once

#include <sys/mman.h>

#include <new>
#include <utility>
#include <vector>

#include "graphfeed/common/arithmetic.h"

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

  T* allocate(size_t count) {
    const size_t bytes = round_up(count * sizeof(T), static_cast<size_t>(alignment(count)));
    void* memory = ::operator new(bytes, alignment(count));
    if (is_large(count)) madvise(memory, bytes, MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, size_t count) {
    ::operator delete(static_cast<void*>(memory), alignment(count));
  }

  void construct(T*) {}
  void construct(T* element, const T& value) { *element = value; }
};

// Working memory for plain values, kept from batch to batch. resize() leaves new elements
// uninitialised, and large buffers sit on huge pages.
template <typename T>
using Scratch = std::vector<T, ScratchAllocator<T>>;

}  // namespace graphfeed
