#pragma once

#include <vector>

#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Appends the rows of a held partition whose mask is set: nodes' indexes, or edges' IDs.
void list_masked(const PartitionBook& book, ColumnId mask, uint32_t part,
                 std::vector<uint64_t>& rows);

// The indexes of the nodes whose mask is set, or the IDs of such edges, in order of ID. May block
// on other servers.
std::vector<uint64_t> find_masked(const Cluster& cluster, ColumnId mask);

}  // namespace graphfeed
