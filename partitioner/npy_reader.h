#pragma once

#include "graphfeed/common/array.h"
#include "graphfeed/common/mapping.h"

namespace graphfeed {

bool is_npy(const Mapping& file);

// A view of the file where that is little-endian and row-major, and otherwise a copy that is.
Array read_npy(const Mapping& file);

}  // namespace graphfeed
