#pragma once

#include "graphfeed/common/quantization.h"
#include "graphfeed/sampler/rows/row_copy.h"

namespace graphfeed {

// Decodes quantized rows to float32, packed at `out`. With `stream`, the rules of stream_rows()
// apply.
void widen_rows(RowAddresses rows, const Quantization& quantization, std::byte* out, bool stream,
                SimdLevel level = simd_level());

}  // namespace graphfeed
