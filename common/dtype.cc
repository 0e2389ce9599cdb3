#include "graphfeed/common/dtype.h"

#include <array>

namespace graphfeed {
namespace {

struct Traits {
  std::string_view name;
  DTypeKind kind;
  size_t size;
};

// In the order of the enumeration.
constexpr std::array<Traits, 13> kTraits{{
    {"bool", DTypeKind::kBool, 1},
    {"int8", DTypeKind::kSigned, 1},
    {"int16", DTypeKind::kSigned, 2},
    {"int32", DTypeKind::kSigned, 4},
    {"int64", DTypeKind::kSigned, 8},
    {"uint8", DTypeKind::kUnsigned, 1},
    {"uint16", DTypeKind::kUnsigned, 2},
    {"uint32", DTypeKind::kUnsigned, 4},
    {"uint64", DTypeKind::kUnsigned, 8},
    {"float16", DTypeKind::kFloat, 2},
    {"bfloat16", DTypeKind::kBFloat, 2},
    {"float32", DTypeKind::kFloat, 4},
    {"float64", DTypeKind::kFloat, 8},
}};

const Traits& traits(DType dtype) { return kTraits[static_cast<size_t>(dtype)]; }

}  // namespace

std::string_view name_of(DType dtype) { return traits(dtype).name; }
size_t size_of(DType dtype) { return traits(dtype).size; }
DTypeKind kind_of(DType dtype) { return traits(dtype).kind; }

bool is_integer(DType dtype) {
  return kind_of(dtype) == DTypeKind::kSigned || kind_of(dtype) == DTypeKind::kUnsigned;
}

std::optional<DType> find_dtype(std::string_view name) {
  for (size_t i = 0; i < kTraits.size(); ++i) {
    if (kTraits[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::optional<DType> find_dtype(DTypeKind kind, size_t size) {
  for (size_t i = 0; i < kTraits.size(); ++i) {
    if (kTraits[i].kind == kind && kTraits[i].size == size) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace graphfeed
