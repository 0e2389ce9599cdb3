#include "graphfeed/sampler/rows/widening.h"

namespace graphfeed {

void widen_rows(RowAddresses rows, const Quantization& quantization, std::byte* out, bool,
                SimdLevel) {
  auto* values = reinterpret_cast<float*>(out);
  for (const std::byte* row : rows) {
    for (uint64_t column = 0; column < quantization.width(); ++column)
      *values++ = quantization.value(quantization.code(row, column), column);
  }
}

}  // namespace graphfeed
