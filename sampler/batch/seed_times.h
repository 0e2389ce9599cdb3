#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// All of these give times as the integers that they are compared as.

// Empty for NaN.
std::optional<int64_t> read_time(DType dtype, const std::byte* number);

// Of some nodes or edges, from a feature that has one number a row. Blocks on other servers.
std::vector<int64_t> read_times(const Cluster& cluster, ColumnId column,
                                std::span<const uint64_t> rows);

// The user's, for comparing with stored times of `dtype`. They are rounded as float32 ones were,
// or a link's own time would not equal its edge's. Any other rounding is refused.
std::vector<int64_t> convert_times(const v1::RegisterLoaderRequest::Times& given, DType dtype);

}  // namespace graphfeed
