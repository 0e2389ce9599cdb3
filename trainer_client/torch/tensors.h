#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "graphfeed/common/array.h"

namespace graphfeed {

// A view that keeps the array's memory alive.
at::Tensor to_tensor(const Array& array, at::Device device = at::kCPU);

// The values on the host, copied only if need be.
Array to_array(const at::Tensor& tensor);

// The values of a one-dimensional integer tensor, as seeds are given.
std::vector<int64_t> to_ids(const at::Tensor& ids);

}  // namespace graphfeed
