#pragma once

#include "graphfeed/partitioner/append/node_placement.h"
#include "graphfeed/partitioner/edge_merge.h"

// Writes the features that have new rows, lose some, or have some replaced.
namespace graphfeed {

// Some rows of a stored feature, and what replaces them.
struct Patch {
  LargeVector<uint64_t> indexes;  // In the version before, rising.
  Rows rows;                      // As they are stored, and in that order.
};

using Patches = std::map<ColumnId, Patch>;

void write_node_rows(FolderDraft& draft, const PartitionBook& book, uint32_t type,
                     const NewNodes& nodes, const NodePlaces& places, const Patches& patches);

void write_edge_rows(FolderDraft& draft, const PartitionBook& book, uint32_t relation,
                     const EdgeChanges& edges, const EdgeMerge& merge, const Patches& patches);

}  // namespace graphfeed
