#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace graphfeed {

// How a feature that is stored in 8 or 4 bits a number becomes float32. Each column has its own
// even steps, and its own values for the first and the last code, which take the outliers.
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

  // Of two codes in a byte, the even column's is the low one.
  uint32_t code(const std::byte* row, uint64_t column) const {
    return static_cast<uint32_t>(row[column * bits / 8]) >> column * bits % 8 & last_code();
  }

  // No compiler fuses a subtraction into the multiplication after it, so all processors agree.
  float value(uint32_t code, uint64_t column) const {
    if (code == 0) return lowest()[column];
    if (code == last_code()) return highest()[column];
    return (static_cast<float>(code) - zeroes()[column]) * steps()[column];
  }
};

}  // namespace graphfeed
