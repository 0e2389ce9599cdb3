#pragma once

#include "graphfeed/partitioner/distributed/folder_plan.h"
#include "graphfeed/partitioner/relation_lister.h"

namespace graphfeed::distributed {

// The nodes of one type, as one partition sees them.
struct PlacedNodes {
  bool is_own(NodeIndex index) const { return index - first < count; }

  std::span<const NodeIndex> index_of;  // By rank, over all partitions.
  NodeIndex first = 0;                  // These two are of its own.
  uint64_t count = 0;
};

// One partition's edges of one adjacency, in order of ID.
struct PartitionEdges {
  Adjacency adjacency;
  Rows nodes;  // These two are ranks. All three are int64.
  Rows neighbors;
  Rows ids;
  std::vector<Rows> features;
};

// Writes them in the order of write_edges(), into a draft of that partition alone, and adds to the
// report. Memory does not depend on the edges, even if one node has them all.
void write_partition_edges(FolderDraft& draft, RelationLister& lister, PartitionEdges edges,
                           const std::vector<PlacedNodes>& types, PartitionReport& report);

}  // namespace graphfeed::distributed
