#pragma once

#include "graphfeed/partitioner/stream/linked_nodes.h"

namespace graphfeed {

// Moves nodes out of partitions that have over 4% more than their share of any load, at the least
// cost to the cut, and then moves those that lower the cut and keep that balance.
void refine(const LinkedNodes& graph, uint32_t parts, LargeVector<Part>& part_of,
            Workspace& workspace);

}  // namespace graphfeed
