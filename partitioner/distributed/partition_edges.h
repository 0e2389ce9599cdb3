#pragma once

#include "graphfeed/partitioner/distributed/folder_plan.h"
#include "graphfeed/partitioner/relation_lister.h"

namespace graphfeed::distributed {

// The nodes of one type, as one partition sees them.
struct PlacedNodes {
  bool is_own(NodeIndex index) const { return index - first < count; }

  std::span<const NodeIndex> index_of;  // By node rank, over all partitions.
  NodeIndex first = 0;                  // The partition owns `count` nodes from this index.
  uint64_t count = 0;
};

// One partition's edges of one adjacency, in order of ID.
struct PartitionEdges {
  Adjacency adjacency;
  Rows nodes;  // `nodes` and `neighbors` are node ranks. They and `ids` are int64.
  Rows neighbors;
  Rows ids;
  std::vector<Rows> features;
};

// Writes the edges, in the same order as write_edges(), into a draft of that partition alone, and
// updates `report`. Memory use does not depend on the edges, even if one node has them all.
void write_partition_edges(FolderDraft& draft, RelationLister& lister, PartitionEdges edges,
                           const std::vector<PlacedNodes>& types, PartitionReport& report);

}  // namespace graphfeed::distributed
