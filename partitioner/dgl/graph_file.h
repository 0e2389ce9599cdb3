#pragma once

#include "graphfeed/partitioner/dgl/id_ranges.h"
#include "graphfeed/partitioner/dgl/local_graph.h"

namespace graphfeed::dgl {

// Reads a graph.dgl, from the first of its stored layouts. Errors do not name it.
LocalGraph read_graph_file(std::shared_ptr<const DiskFile> file, Range inner_edges,
                           Workspace& workspace);

}  // namespace graphfeed::dgl
