#pragma once

#include <span>
#include <string>
#include <vector>

#include "graphfeed/partition_book/ids.h"
#include "graphfeed/partitioner/partitioner.h"

namespace graphfeed {

// A node's position among its type's IDs in rising order.
using NodeRank = uint64_t;

struct RankedNodes {
  std::vector<UserId> ids;      // By rank.
  std::vector<uint64_t> rows;   // The input row of each rank; empty where that is the rank.
  std::vector<Array> features;  // By input row.
  std::optional<Array> assignment;

  uint64_t row_of(NodeRank rank) const { return rows.empty() ? rank : rows[rank]; }
};

struct RankedEdges {
  Array sources;  // NodeRanks.
  Array destinations;
  bool mirrored = false;        // Whether edge E + row is the reverse of edge row.
  std::vector<Array> features;  // By row.

  uint64_t row_of(uint64_t id) const { return id < sources.rows() ? id : id - sources.rows(); }

  // Calls visit(id, source, destination) for every edge, in order of ID.
  template <typename Visit>
  void for_each(Visit visit) const {
    const auto from = sources.values<NodeRank>();
    const auto to = destinations.values<NodeRank>();
    for (uint64_t row = 0; row < from.size(); ++row) visit(row, from[row], to[row]);
    if (!mirrored) return;
    for (uint64_t row = 0; row < from.size(); ++row) visit(from.size() + row, to[row], from[row]);
  }
};

// The user's graph after every check, with reverse edges added and IDs turned into ranks.
struct RankedGraph {
  Schema schema;
  std::vector<RankedNodes> nodes;  // Per node type.
  std::vector<RankedEdges> edges;  // Per relation.
};

RankedGraph rank_graph(const GraphInput& input, bool undirected, const InterruptCheck& check);

}  // namespace graphfeed
