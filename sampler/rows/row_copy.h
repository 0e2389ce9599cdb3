#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "graphfeed/common/simd.h"

// Copying rows from scattered addresses, prefetching as it goes.
namespace graphfeed {

using RowAddresses = std::span<const std::byte* const>;

// Packs the rows at `out`, through the cache.
void copy_rows(RowAddresses rows, uint64_t row_bytes, std::byte* out);

// Packs the rows at `out`, which must start a cache line, past the cache where that pays.
// Call stream_fence() before handing the result on.
void stream_rows(RowAddresses rows, uint64_t row_bytes, std::byte* out, SimdLevel level);

// Whichever of the two fills a slot faster on this processor, on the terms of stream_rows().
void deliver_rows(RowAddresses rows, uint64_t row_bytes, std::byte* out);

}  // namespace graphfeed
