#pragma once

#include "graphfeed/partitioner/partitioner.h"
#include "graphfeed/partitioner/ranked_graph.h"

namespace graphfeed {

// Rounds every node and edge feature of each name to its dtype, or turns it into codes of 8 or 4
// bits. A finite value that would become infinite is refused when it is read.
void narrow_features(RankedGraph& graph, const StoredDTypes& dtypes, Workspace& workspace);

// Rounds rows to float32, float16 or bfloat16, on the same terms. `what` is for the error.
Rows narrow(const Rows& given, DType dtype, const std::string& what);

}  // namespace graphfeed
