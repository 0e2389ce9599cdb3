#pragma once

#include "graphfeed/common/quantization.h"
#include "graphfeed/partitioner/rows.h"

namespace graphfeed {

// Quantises float32 rows to rows of bytes. Each value gets the code that decodes nearest to it.
Rows encode_rows(const Rows& values, const Quantization& quantization);

// Decodes such rows to float32.
Rows decode_rows(const Rows& codes, const Quantization& quantization,
                 const std::vector<int64_t>& row_shape);

}  // namespace graphfeed
