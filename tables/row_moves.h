#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/simd.h"

// Loops over rows that lie anywhere.
namespace graphfeed::tables {

// Of a long row only the start is fetched, and the hardware follows from there.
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

// Cuts `count` rows into runs, each worth a thread, and calls `work(first, end)` for all at once.
// It must not throw.
inline void for_runs_in_parallel(uint64_t count, uint64_t row_bytes,
                                 const std::function<void(uint64_t, uint64_t)>& work) {
  // More threads than this only wait for memory.
  static const uint64_t kMostThreads = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  const uint64_t runs = std::clamp<uint64_t>(count * row_bytes / (4 * kMiB), 1, kMostThreads);
  const auto do_run = [&](uint64_t run) {
    work(even_run_start(count, runs, run), even_run_start(count, runs, run + 1));
  };
  std::vector<std::jthread> threads;
  threads.reserve(runs);
  for (uint64_t run = 1; run < runs; ++run) threads.emplace_back(do_run, run);
  do_run(0);
}

}  // namespace graphfeed::tables
