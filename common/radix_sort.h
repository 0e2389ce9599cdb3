#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace graphfeed {

// A stable sort by a key of at most `highest`. It moves the items between `items` and `spare`,
// which are of one size, and swaps the two so that `items` has the result.
template <typename Item, typename KeyOf>
void radix_sort(std::span<Item>& items, std::span<Item>& spare, uint64_t highest, KeyOf key_of) {
  // With wider digits, the write positions would not fit in the L1 and L2 caches.
  constexpr uint64_t kWidestDigit = 12;
  const uint64_t bits = std::bit_width(highest);
  if (bits == 0) return;
  const uint64_t passes = (bits + kWidestDigit - 1) / kWidestDigit;
  const uint64_t width = (bits + passes - 1) / passes;
  const uint64_t mask = (uint64_t{1} << width) - 1;
  std::vector<size_t> next(mask + 1);
  for (uint64_t shift = 0; shift < bits; shift += width) {
    std::ranges::fill(next, 0);
    for (const Item& item : items) ++next[key_of(item) >> shift & mask];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), size_t{0});
    for (const Item& item : items) spare[next[key_of(item) >> shift & mask]++] = item;
    std::swap(items, spare);
  }
}

}  // namespace graphfeed
