#pragma once

#include "graphfeed/partitioner/stream/linked_nodes.h"

namespace graphfeed {

// Improves an assignment in place. First it moves nodes out of partitions with over 4% more than
// their share of any load, at the least cost to the cut. Then it moves nodes that lower the cut and
// keep that balance.
void refine(const LinkedNodes& graph, uint32_t parts, LargeVector<Part>& part_of,
            Workspace& workspace);

}  // namespace graphfeed
