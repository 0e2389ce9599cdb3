#pragma once

#include "graphfeed/partitioner/dgl/feature_files.h"
#include "graphfeed/partitioner/dgl/part_config.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed::dgl {

// Adds the IDs that nodes or edges had before DGL partitioned them, as the feature "orig_id", where
// the folder has them. `noun` is "node" or "edge".
void add_original_ids(const RowFiles& files, const IdRanges& ids, const std::string& noun,
                      FeaturesByType& features, Workspace& workspace);

}  // namespace graphfeed::dgl
