#pragma once

#include "graphfeed/partitioner/append/node_placement.h"
#include "graphfeed/partitioner/edge_merge.h"

// Writes the features that gain rows, lose rows, or have rows replaced.
namespace graphfeed {

// Replacements for some rows of a stored feature.
struct Patch {
  LargeVector<uint64_t> indexes;  // In the previous version, ascending.
  Rows rows;                      // In stored form, in the order of `indexes`.
};

using Patches = std::map<ColumnId, Patch>;

void write_node_rows(FolderDraft& draft, const PartitionBook& book, uint32_t type,
                     const NewNodes& nodes, const NodePlaces& places, const Patches& patches);

void write_edge_rows(FolderDraft& draft, const PartitionBook& book, uint32_t relation,
                     const EdgeChanges& edges, const EdgeMerge& merge, const Patches& patches);

}  // namespace graphfeed
