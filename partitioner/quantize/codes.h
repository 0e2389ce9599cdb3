#pragma once

#include "graphfeed/common/quantization.h"
#include "graphfeed/partitioner/rows.h"

namespace graphfeed {

// From float32 to rows of bytes. Each value gets the code that stands for the nearest.
Rows encode_rows(const Rows& values, const Quantization& quantization);

// And back to float32.
Rows decode_rows(const Rows& codes, const Quantization& quantization,
                 const std::vector<int64_t>& row_shape);

}  // namespace graphfeed
