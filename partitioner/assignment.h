#pragma once

#include <vector>

#include "graphfeed/partitioner/ranked_graph.h"

namespace graphfeed {

// The partition of each node, by type and rank.
using Assignment = std::vector<std::vector<uint32_t>>;

Assignment assign_nodes(const RankedGraph& graph, const PartitionOptions& options,
                        const InterruptCheck& check);

}  // namespace graphfeed
