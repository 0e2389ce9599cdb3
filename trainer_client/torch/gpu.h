#pragma once

#include <c10/core/Device.h>

#include <string>

#include "graphfeed/trainer_client/loader/batch_view.h"

// Finds LibTorch's current GPU and stream. This needs no CUDA headers, so one build works with a
// LibTorch that has CUDA and with one that does not.
namespace graphfeed {

// Turns "cuda" into "cuda:N" for the current GPU. Throws if the name is a GPU's and this LibTorch
// cannot use GPUs.
std::string resolve_device(const std::string& name);

// Returns the device of the batch's tensors. On a GPU, it also makes the current stream wait for
// their upload.
c10::Device receive(const client::BatchView& batch);

}  // namespace graphfeed
