#pragma once

#include <c10/core/Device.h>

#include <string>

#include "graphfeed/trainer_client/loader/batch_view.h"

// LibTorch's idea of the current GPU and stream. It needs no CUDA headers, so one build serves a
// LibTorch with CUDA and one without.
namespace graphfeed {

// Gives "cuda" the current GPU's index. Throws if this LibTorch cannot use a GPU that is named.
std::string resolve_device(const std::string& name);

// Where the batch's tensors are. On a GPU, this has the current stream wait for them.
c10::Device receive(const client::BatchView& batch);

}  // namespace graphfeed
