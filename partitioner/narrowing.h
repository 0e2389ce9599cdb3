#pragma once

#include "graphfeed/partitioner/partitioner.h"
#include "graphfeed/partitioner/ranked_graph.h"

namespace graphfeed {

// Rounds every node and edge feature of each name to its dtype, or turns it into codes of 8 or 4
// bits. A finite value that would become infinite is refused when it is read. The rows in `graph`
// may be those of only the last features in its schema.
void narrow_features(RankedGraph& graph, const StoredDTypes& dtypes, Workspace& workspace);

}  // namespace graphfeed
