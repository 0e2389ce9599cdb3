#pragma once

#include "graphfeed/partitioner/dgl/local_graph.h"

namespace graphfeed::dgl {

// Reads a fused_csc_sampling_graph.pt. The result has the edges' types only if the file lacks their
// IDs. Errors do not name the file.
LocalGraph read_graphbolt_file(const std::string& path, Workspace& workspace);

}  // namespace graphfeed::dgl
