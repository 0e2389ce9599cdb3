#pragma once

#include <vector>

#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed::dgl {

// Sets `imported_reverse` on each pair of relations that hold the same edges with their ends
// swapped, if the match is unique. DGL's files do not record reverses, and its partitioning gives
// an edge and its reverse unrelated IDs.
void find_reverses(std::vector<RelationInput>& relations, Workspace& workspace);

}  // namespace graphfeed::dgl
