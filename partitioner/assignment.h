#pragma once

#include <vector>

#include "graphfeed/partitioner/partitioner.h"
#include "graphfeed/partitioner/ranked_graph.h"

namespace graphfeed {

using Part = uint16_t;
static_assert(kMaxPartitions <= 1 << 16);

// The partition of each node, by node type and then by NodeRank.
using Assignment = std::vector<LargeVector<Part>>;

// Reads a user's assignment, by node rank, and rejects partition numbers that are out of range.
// `noun` names the nodes in messages.
LargeVector<Part> read_assignment(const NodeRows& given, int64_t parts, const std::string& noun,
                                  const Workspace& workspace);

// Distributes shuffled nodes round-robin, so that each type and the whole graph are balanced.
Assignment random_assignment(const Schema& schema, uint64_t parts, uint64_t seed,
                             const Workspace& workspace);

Assignment assign_nodes(const RankedGraph& graph, const PartitionOptions& options,
                        Workspace& workspace);

}  // namespace graphfeed
