#pragma once

#include "graphfeed/partitioner/stream/linked_nodes.h"

// The method "stream" for a graph whose edges are spread over tasks. The tasks sum each node's edge
// weights by label, and the driver moves the nodes, so that one process keeps the balance. As in
// LinkedNodes, a "link" here is an undirected edge seen from one end.
namespace graphfeed::distributed {

using Node = LinkedNodes::Node;

// The total weight of a node's edges to its own label and to the heaviest others. Some may be 0.
struct Vote {
  static constexpr size_t kLabels = 4;

  Node node;
  std::array<Node, kLabels> labels;
  std::array<uint32_t, kLabels> weights;
};

// The neighbour lists of consecutive nodes.
struct LinkBlock {
  Node first;
  std::span<const uint32_t> offsets;
  std::span<const Node> neighbors;
};

// Computes a block's votes. Half of the nodes vote in one turn, and the rest in the next. If all
// moved at once, neighbours would keep swapping labels.
std::vector<Vote> cast_votes(const LinkBlock& block, std::span<const Node> label_of, uint64_t turn,
                             const Workspace& workspace);

struct RemoteLinks {
  uint64_t pair_count;
  // A graph with up to this many pairs is fetched whole by the driver.
  uint64_t most_pairs;
  // Runs cast_votes() on every block, and passes the votes to `take` in the blocks' order.
  std::function<void(std::span<const Node> label_of, uint64_t turn,
                     const std::function<void(std::span<const Vote>)>& take)>
      poll;
  // Samples about `count` of the pairs that join two clusters, and returns them as cluster pairs.
  std::function<std::vector<FlatGraph::Pair>(std::span<const Node> cluster_of, uint64_t count)>
      sample;
};

// Returns each node's partition. It depends on the graph and the random seed, not on the tasks.
LargeVector<Part> propagate_labels(LargeVector<Load> loads, const RemoteLinks& links,
                                   uint32_t parts, uint64_t seed, Workspace& workspace);

}  // namespace graphfeed::distributed
