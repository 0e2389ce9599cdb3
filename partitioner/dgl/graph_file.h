#pragma once

#include "graphfeed/partitioner/dgl/id_ranges.h"
#include "graphfeed/partitioner/dgl/local_graph.h"

namespace graphfeed::dgl {

// Reads a graph.dgl, using the first of its stored sparse layouts. Errors do not name the file.
LocalGraph read_graph_file(std::shared_ptr<const DiskFile> file, Range inner_edges,
                           Workspace& workspace);

}  // namespace graphfeed::dgl
