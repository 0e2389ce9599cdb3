#include "graphfeed/partitioner/quantize/codes.h"

#include <algorithm>
#include <cmath>

namespace graphfeed {
namespace {

// Has no branches, so that the compiler vectorises it across columns.
void find_codes(const Quantization& table, const float* values, int32_t* __restrict codes) {
  const auto last = static_cast<int32_t>(table.last_code());
  const double last_step = last - 1;
  const float* zeroes = table.zeroes();
  const float* steps = table.steps();
  const float* lowest = table.lowest();
  const float* highest = table.highest();
  for (uint64_t column = 0, width = table.width(); column < width; ++column) {
    const float value = values[column];
    const double place = double{value} / steps[column] + zeroes[column] + 0.5;
    // In this order, even a NaN gives a code in range.
    const auto code = static_cast<int32_t>(std::min(last_step, std::max(1.0, place)));
    const float stepped = (static_cast<float>(code) - zeroes[column]) * steps[column];
    const float to_lowest = value - lowest[column];
    const float to_highest = highest[column] - value;
    const int32_t nearer_end = to_lowest < to_highest ? 0 : last;
    // Large distances can round to a tie. The step's code then wins, unless it is past an extreme.
    const bool is_past = (stepped < lowest[column]) | (stepped > highest[column]);
    const bool is_further = std::abs(stepped - value) > std::min(to_lowest, to_highest);
    codes[column] = (is_past | is_further) ? nearer_end : code;
  }
}

}  // namespace

Rows encode_rows(const Rows& values, const Quantization& quantization) {
  return convert(
      values, DType::kUInt8, {static_cast<int64_t>(quantization.row_bytes())},
      [table = quantization](const std::byte* in, uint64_t, uint64_t count, std::byte* out) {
        const uint64_t width = table.width();
        const uint64_t bytes = table.row_bytes();
        std::vector<int32_t> buffer(width + 1);  // The last pads a row of 4 bits and odd width.
        int32_t* const codes = buffer.data();
        for (uint64_t row = 0; row < count; ++row, out += bytes) {
          find_codes(table, reinterpret_cast<const float*>(in) + row * width, codes);
          if (table.bits == 8) {
            for (uint64_t i = 0; i < bytes; ++i) out[i] = static_cast<std::byte>(codes[i]);
          } else {
            for (uint64_t i = 0; i < bytes; ++i)
              out[i] = static_cast<std::byte>(codes[2 * i] | codes[2 * i + 1] << 4);
          }
        }
      });
}

Rows decode_rows(const Rows& codes, const Quantization& quantization,
                 const std::vector<int64_t>& row_shape) {
  return convert(
      codes, DType::kFloat32, row_shape,
      [table = quantization](const std::byte* in, uint64_t, uint64_t count, std::byte* out) {
        auto* values = reinterpret_cast<float*>(out);
        for (uint64_t row = 0; row < count; ++row, in += table.row_bytes()) {
          for (uint64_t column = 0; column < table.width(); ++column)
            *values++ = table.value(table.code(in, column), column);
        }
      });
}

}  // namespace graphfeed
