#pragma once

#include <span>

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

inline constexpr EdgeIndex kNoEdge = ~EdgeIndex{0};

// The index of each edge that is in a held partition, and kNoEdge for any other ID. In format 1,
// those are the IDs whose run is held.
std::vector<EdgeIndex> find_held_edges(const PartitionBook& book, uint32_t relation,
                                       std::span<const uint64_t> ids);

}  // namespace graphfeed
