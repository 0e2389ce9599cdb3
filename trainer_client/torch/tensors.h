#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "graphfeed/common/array.h"

namespace graphfeed {

// Wraps the array in a tensor without copying. The tensor keeps the array's memory alive.
at::Tensor to_tensor(const Array& array, at::Device device = at::kCPU);

// Returns the tensor's values as a contiguous array on the CPU, copying them only if necessary.
Array to_array(const at::Tensor& tensor);

// Converts a one-dimensional integer tensor to the list of IDs that NodeSeeds and LinkSeeds take.
// Throws for any other tensor, and for bytes that look like a mask.
std::vector<int64_t> to_ids(const at::Tensor& ids);

}  // namespace graphfeed
