#pragma once

#include <cstdint>

namespace graphfeed {

// The ID by which the user knows a node or edge of one type. Users see only these, never indexes.
using UserId = int64_t;

// A node's or an edge's position in storage order, per type, counted over all partitions.
// Partition p holds a contiguous range of each.
using NodeIndex = uint64_t;
using EdgeIndex = uint64_t;

// A position in a batch's node_ids.
using BatchPosition = uint32_t;

// Files and kernels hold node indexes in 32 bits where they fit. This calls `function` with a zero
// of the type that `index_bytes` stands for; templates name that type `Index`.
template <typename Function>
decltype(auto) with_index_type(uint32_t index_bytes, Function&& function) {
  return index_bytes == sizeof(uint32_t) ? function(uint32_t{}) : function(uint64_t{});
}

}  // namespace graphfeed
