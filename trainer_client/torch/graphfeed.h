#pragma once

// The C++ client. Tensors are at::Tensor, which is the type that LibTorch calls torch::Tensor.

#include "graphfeed/common/error.h"
#include "graphfeed/trainer_client/torch/batch.h"
#include "graphfeed/trainer_client/torch/embedding.h"
#include "graphfeed/trainer_client/torch/graph.h"
#include "graphfeed/trainer_client/torch/loader.h"
