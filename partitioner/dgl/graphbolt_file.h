#pragma once

#include "graphfeed/partitioner/dgl/local_graph.h"

namespace graphfeed::dgl {

// Reads a fused_csc_sampling_graph.pt. It gives the edges' types only if it has no IDs for them.
// Errors do not name it.
LocalGraph read_graphbolt_file(const std::string& path, Workspace& workspace);

}  // namespace graphfeed::dgl
