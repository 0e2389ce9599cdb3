#pragma once

#include "graphfeed/partitioner/stream/linked_nodes.h"

// The method "stream", for a graph whose links are with tasks. They weigh each node's labels, and
// the driver moves the nodes, so that the balance is kept in one place.
namespace graphfeed::distributed {

using Node = LinkedNodes::Node;

// The weight of a node's links to its own label and to the heaviest others. Some may be 0.
struct Vote {
  static constexpr size_t kLabels = 4;

  Node node;
  std::array<Node, kLabels> labels;
  std::array<uint32_t, kLabels> weights;
};

// The links of consecutive nodes.
struct LinkBlock {
  Node first;
  std::span<const uint32_t> offsets;
  std::span<const Node> neighbors;
};

// Only half of the nodes vote in a turn, and the rest in the next. If all moved at once, neighbours
// would keep swapping labels.
std::vector<Vote> cast_votes(const LinkBlock& block, std::span<const Node> label_of, uint64_t turn,
                             const Workspace& workspace);

struct RemoteLinks {
  uint64_t pair_count;
  // A graph with up to this many is fetched whole.
  uint64_t most_pairs;
  // Has every block cast its votes, and hands them over in the blocks' order.
  std::function<void(std::span<const Node> label_of, uint64_t turn,
                     const std::function<void(std::span<const Vote>)>& take)>
      poll;
  // About so many of the pairs that join two clusters, as pairs of clusters.
  std::function<std::vector<FlatGraph::Pair>(std::span<const Node> cluster_of, uint64_t count)>
      sample;
};

// The result depends on the graph and the seed, and not on the tasks.
LargeVector<Part> propagate_labels(LargeVector<Load> loads, const RemoteLinks& links,
                                   uint32_t parts, uint64_t seed, Workspace& workspace);

}  // namespace graphfeed::distributed
