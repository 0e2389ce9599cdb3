#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace graphfeed {

// How a feature that is stored as 8-bit or 4-bit codes is decoded to float32. Each column has
// evenly spaced values, except for the first and last codes, whose separate values cover outliers.
// docs/reference/partition-format.md is the specification.
struct Quantization {
  static constexpr uint64_t kParts = 4;

  uint32_t bits = 8;
  std::vector<float> table;  // The four parts below in turn, each with a number for every column.

  bool operator==(const Quantization&) const = default;

  uint64_t width() const { return table.size() / kParts; }
  uint64_t row_bytes() const { return (width() * bits + 7) / 8; }
  uint32_t last_code() const { return (1U << bits) - 1; }

  const float* zeroes() const { return table.data(); }  // The code that stands for zero.
  const float* steps() const { return table.data() + width(); }
  const float* lowest() const { return table.data() + 2 * width(); }
  const float* highest() const { return table.data() + 3 * width(); }

  // When two codes share a byte, the even column has the low bits.
  uint32_t code(const std::byte* row, uint64_t column) const {
    return static_cast<uint32_t>(row[column * bits / 8]) >> column * bits % 8 & last_code();
  }

  // A subtraction before a multiplication is never fused, so all processors give the same result.
  float value(uint32_t code, uint64_t column) const {
    if (code == 0) return lowest()[column];
    if (code == last_code()) return highest()[column];
    return (static_cast<float>(code) - zeroes()[column]) * steps()[column];
  }
};

}  // namespace graphfeed
