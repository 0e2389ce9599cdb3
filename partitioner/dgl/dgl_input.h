#pragma once

#include "graphfeed/partitioner/dgl/part_config.h"
#include "graphfeed/partitioner/partitioner.h"

namespace graphfeed::dgl {

// The graph with the per-type IDs that DistDGL's scripts see, and with DGL's assignment. Edges wait
// in scratch files, and features stay in DGL's. Errors name the file at fault.
GraphInput read_graph(const PartConfig& config, Workspace& workspace);

// Writes that graph as a partition folder.
PartitionSummary import_graph(const PartConfig& config, const std::string& folder,
                              const StoredDTypes& store_as, Workspace& workspace);

}  // namespace graphfeed::dgl
