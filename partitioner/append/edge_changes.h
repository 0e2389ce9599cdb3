#pragma once

#include "graphfeed/partitioner/append/new_nodes.h"

namespace graphfeed {

// The edges that one relation gains and loses, added reverses included.
struct EdgeChanges {
  bool is_empty() const { return sources.empty() && removed.empty(); }

  // In order of ID, as numbers among all nodes of their types.
  LargeVector<uint64_t> sources;
  LargeVector<uint64_t> destinations;
  std::vector<Rows> features;  // As the stored ones are, and in their order.
  LargeVector<bool> removed;   // By ID, or empty.
};

// By relation; null for one that gets no edges. One that holds added reverses is refused.
std::vector<const RelationInput*> sort_by_relation(const Schema& schema, const GraphInput& added);

// By relation. `schema` is the draft's, and gets the new counts.
std::vector<EdgeChanges> find_edge_changes(const PartitionBook& book, const GraphChanges& changes,
                                           const std::vector<NewNodes>& nodes, Schema& schema,
                                           Workspace& workspace);

// The listed IDs, each of which must be that of a stored edge, and the indexes of those edges.
std::pair<LargeVector<uint64_t>, std::vector<EdgeIndex>> find_stored_edges(
    const PartitionBook& book, uint32_t relation, const IdList& list, const Workspace& workspace);

}  // namespace graphfeed
