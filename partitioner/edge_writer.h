#pragma once

#include "graphfeed/partitioner/ranked_graph.h"
#include "graphfeed/partitioner/relation_lister.h"

namespace graphfeed {

// One relation's edges, for one of its adjacencies.
struct EdgesToWrite {
  Adjacency adjacency;
  const RankedEdges& edges;
  // These three are indexed by node rank. The first two map a rank to the node's index.
  std::span<const NodeIndex> listed_nodes;
  std::span<const NodeIndex> neighbors;
  std::span<const uint64_t> degrees;  // Empty unless they are known.
};

// Sorts the edges by their listed node's index, then by their neighbour's ID, then by edge ID, and
// writes their arrays. The order within a node's list does not depend on the partitioning, so
// sampling does not either. Returns the number of edges cut.
uint64_t write_edges(FolderDraft& draft, RelationLister& lister, const EdgesToWrite& edges);

}  // namespace graphfeed
