#pragma once

#include "graphfeed/common/quantization.h"
#include "graphfeed/sampler/rows/row_copy.h"

namespace graphfeed {

// Packs the rows' values at `out`, as float32. With `stream`, on the terms of stream_rows().
void widen_rows(RowAddresses rows, const Quantization& quantization, std::byte* out, bool stream,
                SimdLevel level = simd_level());

}  // namespace graphfeed
