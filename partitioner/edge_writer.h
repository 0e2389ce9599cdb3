#pragma once

#include "graphfeed/partitioner/ranked_graph.h"
#include "graphfeed/partitioner/relation_lister.h"

namespace graphfeed {

// One relation's edges, for one of its adjacencies.
struct EdgesToWrite {
  Adjacency adjacency;
  const RankedEdges& edges;
  // These three are by rank. The first two give indexes.
  std::span<const NodeIndex> listed_nodes;
  std::span<const NodeIndex> neighbors;
  std::span<const uint64_t> degrees;  // Empty unless they are known.
};

// Sorts the edges by their listed node's index, then by their neighbour's ID, then by edge ID, and
// writes their arrays. Within a node that order does not depend on the partitioning, and so neither
// do the draws. Returns the edges cut.
uint64_t write_edges(FolderDraft& draft, RelationLister& lister, const EdgesToWrite& edges);

}  // namespace graphfeed
