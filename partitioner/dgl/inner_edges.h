#pragma once

#include "graphfeed/partitioner/dgl/local_graph.h"
#include "graphfeed/partitioner/dgl/part_config.h"

namespace graphfeed::dgl {

// Gathers the edges that each DGL partition owns (its inner edges) into scratch files, in order of
// ID and with per-type node IDs.
class InnerEdges {
 public:
  InnerEdges(const PartConfig& config, Workspace& workspace);

  // Call it for each partition in turn. Throws unless `graph` has each of the partition's nodes and
  // edges exactly once. Edges that have no IDs are numbered in their stored order.
  void add(uint32_t part, const LocalGraph& graph);

  // By per-type edge ID.
  Rows sources(uint32_t relation) const { return of_relation(sources_, relation); }
  Rows destinations(uint32_t relation) const { return of_relation(destinations_, relation); }

 private:
  // Numbers the nodes by type and then by per-type ID, so one subtraction checks a node's type and
  // gives its ID. It counts from 1, so that an edge that was never placed shows as 0.
  using NodeKey = uint64_t;

  struct Ends {
    NodeKey source;
    NodeKey destination;
  };

  LargeVector<NodeKey> read_keys(uint32_t part, const Rows& node_ids) const;
  Rows number_edges(uint32_t part, const LocalGraph& graph) const;
  void append(uint32_t part, std::span<const Ends> edges);
  Rows of_relation(const std::shared_ptr<ScratchFile>& file, uint32_t relation) const;

  const PartConfig& config_;
  Workspace& workspace_;
  std::vector<NodeKey> first_keys_{1};  // Per node type.
  // By homogeneous edge ID.
  std::shared_ptr<ScratchFile> sources_;
  std::shared_ptr<ScratchFile> destinations_;
  uint64_t appended_ = 0;
};

}  // namespace graphfeed::dgl
