#pragma once

#include <span>

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

inline constexpr EdgeIndex kNoEdge = ~EdgeIndex{0};

// Returns the index of each edge that is in a held partition, and kNoEdge for any other ID. In
// format 1, an edge is found if the partition with its entry of the kEdgeIndex column is held.
std::vector<EdgeIndex> find_held_edges(const PartitionBook& book, uint32_t relation,
                                       std::span<const uint64_t> ids);

}  // namespace graphfeed
