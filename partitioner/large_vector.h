#pragma once

#include <cstddef>
#include <vector>

namespace graphfeed {

void* allocate_large(size_t bytes);
void free_large(void* memory, size_t bytes) noexcept;

template <typename T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <typename Other>
  explicit LargeAllocator(const LargeAllocator<Other>&) {}

  T* allocate(size_t count) { return static_cast<T*>(allocate_large(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) noexcept { free_large(memory, count * sizeof(T)); }
  bool operator==(const LargeAllocator&) const = default;
};

// A vector for large arrays, such as one value per node. Huge pages make random access quicker, and
// freed memory goes back to the system at once.
template <typename T>
using LargeVector = std::vector<T, LargeAllocator<T>>;

}  // namespace graphfeed
