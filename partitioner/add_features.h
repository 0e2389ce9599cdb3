#pragma once

#include "graphfeed/partitioner/partitioner.h"
#include "graphfeed/partitioner/stored_graph.h"

namespace graphfeed {

// Adds the features and masks of `input`, whose rows go by rising ID unless they have IDs. The
// folder changes in one step, and its other files are not written again.
Manifest add_features(const StoredGraph& stored, const GraphInput& input,
                      const StoredDTypes& store_as, Workspace& workspace);

}  // namespace graphfeed
