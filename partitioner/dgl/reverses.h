#pragma once

#include <vector>

#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed::dgl {

// Pairs up the relations of which each is the only one to have the other's edges, turned round.
// DGL's files do not say which those are, and its partitioning gives the two edges other IDs.
void find_reverses(std::vector<RelationInput>& relations, Workspace& workspace);

}  // namespace graphfeed::dgl
