#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "graphfeed/common/simd.h"

// Kernels that copy rows from scattered addresses, with prefetching.
namespace graphfeed {

using RowAddresses = std::span<const std::byte* const>;

// Packs the rows at `out`, with ordinary stores.
void copy_rows(RowAddresses rows, uint64_t row_bytes, std::byte* out);

// Packs the rows at `out`, which must be cache-line aligned, bypassing the CPU cache where that is
// faster. Call stream_fence() before passing the result on.
void stream_rows(RowAddresses rows, uint64_t row_bytes, std::byte* out, SimdLevel level);

// Calls whichever of the two is faster on this processor. The rules of stream_rows() apply.
void deliver_rows(RowAddresses rows, uint64_t row_bytes, std::byte* out);

}  // namespace graphfeed
