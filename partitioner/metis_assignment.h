#pragma once

#include "graphfeed/partitioner/assignment.h"

namespace graphfeed {

// Cuts few edges while balancing nodes, in-edges and masked nodes. `masks` is empty, or has a mask
// or null for each node type. METIS itself cannot be stopped: if `check` throws, it finishes on a
// thread of its own and its result is dropped.
Assignment metis_assignment(const RankedGraph& graph, const std::vector<const Array*>& masks,
                            uint32_t parts, uint64_t seed, const InterruptCheck& check);

}  // namespace graphfeed
