#pragma once

#include "graphfeed/partitioner/append/node_placement.h"
#include "graphfeed/partitioner/folder_draft.h"

namespace graphfeed {

// Writes the top-level arrays of a type that has new nodes: its IDs and its strings.
void write_node_arrays(FolderDraft& draft, const PartitionBook& book, uint32_t type,
                       const NewNodes& nodes, const NodePlaces& places);

}  // namespace graphfeed
