#pragma once

#include <cstdint>
#include <limits>

namespace graphfeed {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kCacheLine = 64;
inline constexpr uint64_t kHugePage = 2 * kMiB;

constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) {
  return value / divisor + (value % divisor != 0);
}

constexpr uint64_t round_up(uint64_t value, uint64_t unit) { return divide_up(value, unit) * unit; }

constexpr uint64_t saturating_add(uint64_t a, uint64_t b) {
  uint64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? std::numeric_limits<uint64_t>::max() : sum;
}

constexpr uint64_t saturating_multiply(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<uint64_t>::max() : product;
}

// Where run `run` starts when `total` items are cut into `runs` runs, the longer ones first.
constexpr uint64_t even_run_start(uint64_t total, uint64_t runs, uint64_t run) {
  return total / runs * run + (run < total % runs ? run : total % runs);
}

}  // namespace graphfeed
