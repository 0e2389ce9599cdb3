#pragma once

#include <optional>

#include "graphfeed/partitioner/dgl/part_config.h"
#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed::dgl {

// Gives the nodes the IDs that they had in GraphStorm's input tables, if GraphStorm left a map of
// them. Strings become the nodes' string IDs, and integers become the feature "raw_id".
// `original_ids` has each node's ID before partitioning. An unusable map is skipped with a note.
void add_raw_ids(const PartConfig& config, uint32_t type, const std::optional<Rows>& original_ids,
                 NodeTypeInput& nodes, Workspace& workspace);

}  // namespace graphfeed::dgl
