#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace graphfeed {

// Calls visit(i) for each i below `count`, and prefetches the address place_of(i) some calls
// earlier. Random access to a large array is otherwise limited by memory latency.
template <typename PlaceOf, typename Visit>
void for_each_prefetched(size_t count, PlaceOf place_of, Visit visit) {
  constexpr size_t kAhead = 48;
  size_t i = 0;
  for (; i + kAhead < count; ++i) {
    __builtin_prefetch(place_of(i + kAhead), 0, 2);
    visit(i);
  }
  for (; i < count; ++i) visit(i);
}

// Adds one to the count at each of the positions.
template <typename Count>
void count_each(std::span<const uint64_t> positions, Count* counts) {
  const auto place_of = [=](size_t i) { return counts + positions[i]; };
  for_each_prefetched(positions.size(), place_of, [&](size_t i) { ++*place_of(i); });
}

}  // namespace graphfeed
