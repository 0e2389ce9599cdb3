#include "graphfeed/sampler/kernels/numbers.h"

#include <cstring>

namespace graphfeed {
namespace {

template <typename T>
T load(const std::byte* number) {
  T value;
  std::memcpy(&value, number, sizeof(value));
  return value;
}

}  // namespace

int64_t read_integer(DType dtype, const std::byte* number) {
  switch (dtype) {
    case DType::kInt8:
      return +load<int8_t>(number);
    case DType::kInt16:
      return load<int16_t>(number);
    case DType::kInt32:
      return load<int32_t>(number);
    case DType::kBool:
    case DType::kUInt8:
      return load<uint8_t>(number);
    case DType::kUInt16:
      return load<uint16_t>(number);
    case DType::kUInt32:
      return load<uint32_t>(number);
    default:
      return load<int64_t>(number);
  }
}

double read_double(DType dtype, const std::byte* number) {
  switch (dtype) {
    case DType::kFloat16:
      return static_cast<double>(load<_Float16>(number));
    case DType::kBFloat16:
      return std::bit_cast<float>(uint32_t{load<uint16_t>(number)} << 16);
    case DType::kFloat32:
      return load<float>(number);
    case DType::kFloat64:
      return load<double>(number);
    case DType::kUInt64:
      return static_cast<double>(load<uint64_t>(number));
    default:
      return static_cast<double>(read_integer(dtype, number));
  }
}

}  // namespace graphfeed
