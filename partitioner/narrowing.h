#pragma once

#include "graphfeed/partitioner/partitioner.h"
#include "graphfeed/partitioner/ranked_graph.h"

namespace graphfeed {

// Applies `store_as`: rounds every node and edge feature that `dtypes` names, or quantises it to 8
// or 4 bits. Reading the rows throws if a finite value would become infinite.
void narrow_features(RankedGraph& graph, const StoredDTypes& dtypes, Workspace& workspace);

// Rounds rows to float32, float16 or bfloat16, with the same check. `what` names them in the error.
Rows narrow(const Rows& given, DType dtype, const std::string& what);

}  // namespace graphfeed
