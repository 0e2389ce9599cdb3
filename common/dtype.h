#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace graphfeed {

enum class DType : uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};

enum class DTypeKind : uint8_t { kBool, kSigned, kUnsigned, kFloat, kBFloat };

// The name that NumPy and PyTorch use, which is also the one on disk and on the wire.
std::string_view name_of(DType dtype);
size_t size_of(DType dtype);
DTypeKind kind_of(DType dtype);
bool is_integer(DType dtype);
inline bool is_float(DType dtype) { return dtype != DType::kBool && !is_integer(dtype); }

std::optional<DType> find_dtype(std::string_view name);
std::optional<DType> find_dtype(DTypeKind kind, size_t size);

}  // namespace graphfeed
