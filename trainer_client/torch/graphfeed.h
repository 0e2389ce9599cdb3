#pragma once

// The C++ client, and the only header that a program includes. Start with Graph::open or
// Graph::connect. Tensors are at::Tensor, which is the type that LibTorch calls torch::Tensor.

#include "graphfeed/common/error.h"
#include "graphfeed/trainer_client/torch/batch.h"
#include "graphfeed/trainer_client/torch/embedding.h"
#include "graphfeed/trainer_client/torch/graph.h"
#include "graphfeed/trainer_client/torch/loader.h"

// find_package(Graphfeed) defines this as the folder of the installed programs, so that Graph::open
// finds them even if they are not on PATH.
#ifdef GRAPHFEED_PROGRAM_FOLDER
#include "graphfeed/common/os/programs.h"

namespace graphfeed {
inline const bool kHasProgramFolder = name_program_folder(GRAPHFEED_PROGRAM_FOLDER);
}
#endif
