#include "graphfeed/trainer_client/torch/tensors.h"

#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <array>

#include "graphfeed/common/error.h"

namespace graphfeed {

namespace {

// In the order of DType.
constexpr std::array kScalarTypes{at::kBool,     at::kChar,   at::kShort,  at::kInt,    at::kLong,
                                  at::kByte,     at::kUInt16, at::kUInt32, at::kUInt64, at::kHalf,
                                  at::kBFloat16, at::kFloat,  at::kDouble};

// A mask of bytes would otherwise be read as the IDs 0 and 1. A long list of only those two IDs is
// almost certainly a mask.
bool looks_like_mask(std::span<const int64_t> values) {
  return values.size() > 16 &&
         std::ranges::all_of(values, [](int64_t value) { return value >> 1 == 0; });
}

}  // namespace

at::Tensor to_tensor(const Array& array, at::Device device) {
  return at::from_blob(
      const_cast<std::byte*>(array.data), array.shape, [owner = array.owner](void*) {},
      at::TensorOptions(kScalarTypes.at(static_cast<size_t>(array.dtype))).device(device), device);
}

Array to_array(const at::Tensor& tensor) {
  const auto* type = std::ranges::find(kScalarTypes, tensor.scalar_type());
  if (type == kScalarTypes.end())
    refuse("the dtype {} is not supported", at::toString(tensor.scalar_type()));
  const auto dense =
      std::make_shared<at::Tensor>(tensor.detach().cpu().to_dense().resolve_neg().contiguous());
  return {static_cast<DType>(type - kScalarTypes.begin()), dense->sizes().vec(),
          static_cast<const std::byte*>(dense->const_data_ptr()), dense};
}

std::vector<int64_t> to_ids(const at::Tensor& ids) {
  if (ids.dim() != 1 || !at::isIntegralType(ids.scalar_type(), false)) {
    refuse("IDs must be a flat list of integers, not {} dimensions of {}", ids.dim(),
           at::toString(ids.scalar_type()));
  }
  const at::Tensor flat = ids.to(at::kCPU, at::kLong).contiguous();
  const auto* values = flat.const_data_ptr<int64_t>();
  if (ids.element_size() == 1 && looks_like_mask(std::span(values, flat.numel())))
    refuse("IDs are {} bytes of 0 and 1, and so a mask; give its nonzero()", flat.numel());
  return {values, values + flat.numel()};
}

}  // namespace graphfeed
