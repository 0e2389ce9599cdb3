#pragma once

#include <vector>

#include "graphfeed/partitioner/partitioner.h"
#include "graphfeed/partitioner/ranked_graph.h"

namespace graphfeed {

using Part = uint16_t;
static_assert(kMaxPartitions <= 1 << 16);

// The partition of each node, by type and rank.
using Assignment = std::vector<LargeVector<Part>>;

// By rank. `noun` is that of the nodes.
LargeVector<Part> read_assignment(const NodeRows& given, int64_t parts, const std::string& noun,
                                  const Workspace& workspace);

// Deals shuffled nodes to the partitions in turn, so each type and the whole are even.
Assignment random_assignment(const Schema& schema, uint64_t parts, uint64_t seed,
                             const Workspace& workspace);

Assignment assign_nodes(const RankedGraph& graph, const PartitionOptions& options,
                        Workspace& workspace);

}  // namespace graphfeed
