#pragma once

#include "graphfeed/partitioner/append/new_nodes.h"

namespace graphfeed {

// The edges that one relation gains and loses, added reverses included.
struct EdgeChanges {
  bool is_empty() const { return sources.empty() && removed.empty(); }

  // In order of edge ID. Nodes are numbered as by NewNodes::numbers_of().
  LargeVector<uint64_t> sources;
  LargeVector<uint64_t> destinations;
  std::vector<Rows> features;  // In the stored features' form and order.
  LargeVector<bool> removed;   // By ID, or empty.
};

// The inputs by relation, with null for a relation that gets no edges. Throws if edges are given
// for a reverse that Graphfeed added.
std::vector<const RelationInput*> sort_by_relation(const Schema& schema, const GraphInput& added);

// The changes by relation. Updates the counts in `schema`, which is the draft's.
std::vector<EdgeChanges> find_edge_changes(const PartitionBook& book, const GraphChanges& changes,
                                           const std::vector<NewNodes>& nodes, Schema& schema,
                                           Workspace& workspace);

// Returns the listed edge IDs and those edges' indexes. Throws if an ID is not a stored edge's.
std::pair<LargeVector<uint64_t>, std::vector<EdgeIndex>> find_stored_edges(
    const PartitionBook& book, uint32_t relation, const IdList& list, const Workspace& workspace);

}  // namespace graphfeed
