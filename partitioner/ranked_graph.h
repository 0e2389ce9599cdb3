#pragma once

#include <span>
#include <string>
#include <vector>

#include "graphfeed/partitioner/edge_numbering.h"
#include "graphfeed/partitioner/node_ranks.h"

namespace graphfeed {

// A row for each node, in any order.
struct NodeRows {
  Rows rows;
  Rows ranks;  // The rank of the node that each row belongs to.
};

struct RankedNodes {
  Rows ids;  // By node rank.
  std::vector<NodeRows> features;
  std::optional<NodeRows> assignment;
  std::optional<StringsInput> strings;
  LargeVector<uint64_t> out_degree;  // Both degrees are summed over all relations.
  LargeVector<uint64_t> in_degree;
  // The in-degree over relations with an added reverse. Empty unless other relations end here too.
  LargeVector<uint64_t> reversed_in_degree;
};

struct RankedEdges {
  using Ranks = std::span<const NodeRank>;

  Rows sources;  // NodeRanks.
  Rows destinations;
  std::optional<MirrorBlocks> mirrored;
  std::vector<Rows> features;  // By row.
  // Edges are numbered from 0, mirror images included. If this is null, an edge's number is its ID.
  std::shared_ptr<const EdgeNumbering> numbering;

  uint64_t id_of(uint64_t number) const { return numbering ? numbering->id_of(number) : number; }

  // Both report one unit of progress for each edge. The first leaves out mirror images.
  using Visit = std::function<void(uint64_t first_number, Ranks sources, Ranks destinations)>;
  void for_each_given_block(Workspace& workspace, const Visit& visit) const;
  void for_each_block(Workspace& workspace, const Visit& visit) const;
};

// The user's graph, with reverse edges added and node IDs turned into NodeRanks.
struct RankedGraph {
  Schema schema;
  std::vector<RankedNodes> nodes;  // Per node type.
  std::vector<RankedEdges> edges;  // Per relation.
  std::string graph_id;
  History history;
};

// Validates the input, except the edges' ends, which are checked as they are read.
RankedGraph rank_graph(const GraphInput& input, Workspace& workspace);

// Reads every edge, to fill in the degrees and, if it is not set, the graph's ID.
void survey_edges(RankedGraph& graph, Workspace& workspace);

}  // namespace graphfeed
