#pragma once

#include <optional>

#include "graphfeed/partitioner/dgl/part_config.h"
#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed::dgl {

// Gives the nodes the IDs that they had in the tables which GraphStorm made the graph from, if it
// has left a map of them: as their strings or, if they are integers, as the feature "raw_id".
// `original_ids` has each node's ID before partitioning. A map that cannot be used costs a note.
void add_raw_ids(const PartConfig& config, uint32_t type, const std::optional<Rows>& original_ids,
                 NodeTypeInput& nodes, Workspace& workspace);

}  // namespace graphfeed::dgl
