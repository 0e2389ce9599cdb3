#pragma once

#include <map>

#include "graphfeed/partitioner/dgl/feature_files.h"
#include "graphfeed/partitioner/dgl/part_config.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed::dgl {

// Adds the IDs that nodes or edges had before DGL partitioned them, as the feature "orig_id", if
// the folder has them. `noun` is "node" or "edge". Returns the IDs by type, as int64.
std::map<uint32_t, Rows> add_original_ids(const RowFiles& files, const IdRanges& ids,
                                          const std::string& noun, FeaturesByType& features,
                                          Workspace& workspace);

}  // namespace graphfeed::dgl
