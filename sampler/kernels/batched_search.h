#pragma once

#include <algorithm>
#include <span>

#include "graphfeed/common/simd.h"

namespace graphfeed {

template <typename T>
struct Search {
  const T* found;   // Starts at the first of the sorted values.
  uint64_t length;  // Positive.
  T key;
};

// Moves each `found` to the first value above its key. The searches advance together so that their
// cache misses overlap, whereas a single search would wait for each in turn.
template <typename T>
void find_upper_bounds(std::span<Search<T>> searches) {
  uint64_t longest = 0;
  for (const Search<T>& search : searches) {
    longest = std::max(longest, search.length);
    prefetch(search.found + search.length / 2);
  }
  for (; longest > 1; longest -= longest / 2) {
    for (Search<T>& search : searches) {
      const uint64_t half = search.length / 2;
      search.found += half & -static_cast<uint64_t>(search.found[half] <= search.key);
      search.length -= half;
      prefetch(search.found + search.length / 2);
    }
  }
  for (Search<T>& search : searches) search.found += *search.found <= search.key;
}

}  // namespace graphfeed
