#pragma once

#include <vector>

#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/scratch.h"

namespace graphfeed {

// Appends the rows of a held partition whose mask is set: nodes' indexes, or edges' IDs.
void list_masked(const PartitionBook& book, ColumnId mask, uint32_t part, Scratch<uint64_t>& rows);

// Whether the mask is set, by the node's index or the edge's ID. May block on other servers.
std::vector<bool> read_mask(const Cluster& cluster, ColumnId mask);

}  // namespace graphfeed
