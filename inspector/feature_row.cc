#include "graphfeed/inspector/feature_row.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace graphfeed {
namespace {

float from_float16(uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<float>(bits & 1023);
  float magnitude = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 ? -magnitude : magnitude;
}

FeatureValue decode_value(const FeatureSchema& schema, uint64_t bits) {
  if (is_integer(schema.dtype) && bits < schema.categories.size()) return schema.categories[bits];
  const uint64_t spare_bits = 64 - 8 * size_of(schema.dtype);
  switch (schema.dtype) {
    case DType::kBool:
      return bits != 0;
    case DType::kFloat16:
      return from_float16(bits);
    case DType::kBFloat16:
      return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case DType::kFloat32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case DType::kFloat64:
      return std::bit_cast<double>(bits);
    default:
      if (kind_of(schema.dtype) == DTypeKind::kUnsigned) return bits;
      return static_cast<int64_t>(bits << spare_bits) >> spare_bits;
  }
}

}  // namespace

FeatureRow decode_row(const FeatureSchema& schema, const std::byte* row) {
  FeatureRow decoded{&schema};
  if (const auto& table = schema.quantization) {
    for (uint64_t column = 0; column < table->width(); ++column)
      decoded.values.emplace_back(table->value(table->code(row, column), column));
    return decoded;
  }
  const uint64_t width = size_of(schema.dtype);
  for (uint64_t place = 0; place < schema.row_bytes(); place += width) {
    uint64_t bits = 0;
    std::memcpy(&bits, row + place, width);
    decoded.values.push_back(decode_value(schema, bits));
  }
  return decoded;
}

}  // namespace graphfeed
