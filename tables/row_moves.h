#pragma once

#include <algorithm>
#include <cstring>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/simd.h"

// Helpers for loops over rows that are scattered in memory.
namespace graphfeed::tables {

// Prefetches only the start of a long row. The hardware prefetcher continues from there.
inline void prefetch_row(const void* row, uint64_t bytes) {
  const auto* start = static_cast<const std::byte*>(row);
  for (uint64_t offset = 0; offset < std::min(bytes, 16 * kCacheLine); offset += kCacheLine)
    prefetch(start + offset);
}

// How many rows ahead of its use to fetch one, in a loop that touches `bytes` for each.
inline uint64_t rows_ahead(uint64_t bytes) {
  return std::max<uint64_t>(kPrefetchDistance / divide_up(bytes, kCacheLine), 2);
}

// Copies from(i) to to(i), for each i in order.
template <typename From, typename To>
void move_rows(uint64_t count, uint64_t row_bytes, From from, To to) {
  const uint64_t ahead = rows_ahead(2 * row_bytes);
  for (uint64_t i = 0; i < count; ++i) {
    if (i + ahead < count) {
      prefetch_row(from(i + ahead), row_bytes);
      prefetch_row(to(i + ahead), row_bytes);
    }
    std::memcpy(to(i), from(i), row_bytes);
  }
}

}  // namespace graphfeed::tables
