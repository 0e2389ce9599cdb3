#pragma once

#include "graphfeed/partitioner/dgl/part_config.h"
#include "graphfeed/partitioner/partitioner.h"

namespace graphfeed::dgl {

// Reads a graph that DGL partitioned, with the per-type IDs that DistDGL's scripts see and with
// DGL's assignment. Edges are copied to scratch files, and features are read from DGL's files when
// needed. Errors name the file at fault.
GraphInput read_graph(const PartConfig& config, Workspace& workspace);

// Reads the graph in that way, and writes it as a partition folder.
PartitionSummary import_graph(const PartConfig& config, const std::string& folder,
                              const StoredDTypes& store_as, Workspace& workspace);

}  // namespace graphfeed::dgl
