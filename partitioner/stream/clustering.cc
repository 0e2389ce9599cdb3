#include "graphfeed/partitioner/stream/clustering.h"

#include <numeric>

#include "graphfeed/common/random.h"

namespace graphfeed {
namespace {

using Node = LinkedNodes::Node;

constexpr int kMostRounds = 5;
constexpr Node kNone = UINT32_MAX;

class Clusters {
 public:
  Clusters(const LinkedNodes& graph, const Load& limit, Workspace& workspace)
      : graph_(graph),
        limit_(limit),
        workspace_(workspace),
        cluster_of_(workspace.allocate<Node>(graph.node_count(), "the clusters")),
        favourite_(workspace.allocate<Node>(graph.node_count(), "the clusters")),
        loads_(workspace.allocate<Load>(graph.node_count(), "the clusters' weights")) {
    std::iota(cluster_of_.begin(), cluster_of_.end(), 0);
    std::ranges::copy(graph.loads(), loads_.begin());
  }

  // Returns how many nodes moved.
  uint64_t propagate(uint64_t key) {
    uint64_t moved = 0;
    graph_.weigh(cluster_of_, workspace_, [&](Node node, std::span<const Tally::Sum> sums) {
      const Node own = cluster_of_[node];
      const uint64_t salt = derive(key, node) | 1;
      // Random low bits break ties. Only a cluster that would win has its load looked up.
      uint64_t best_score = 0;
      Node best = own;
      uint64_t highest_weight = 0;
      favourite_[node] = kNone;
      for (const auto& [cluster, _, weight] : sums) {
        const uint64_t score = weight << 16 | (cluster + uint64_t{1}) * salt >> 48;
        if (score <= best_score) continue;
        if (weight > highest_weight) {
          highest_weight = weight;
          favourite_[node] = cluster;
        }
        if (cluster != own && !fits(loads_[cluster], graph_.loads()[node], limit_)) continue;
        best_score = score;
        best = cluster;
      }
      moved += best != own;
      move(node, best);
    });
    return moved;
  }

  // Groups nodes that are alone in their cluster. Leaves next to a full cluster and isolated nodes
  // would otherwise stay alone at every level.
  void gather_loners() {
    auto pack_of = workspace_.allocate<Node>(cluster_of_.size() + 1, "the clusters", kNone);
    for (Node node = 0; node < cluster_of_.size(); ++node) {
      const Load& load = graph_.loads()[node];
      if (loads_[cluster_of_[node]] != load) continue;
      Node& pack = favourite_[node] == kNone ? pack_of.back() : pack_of[favourite_[node]];
      if (pack != kNone && fits(loads_[pack], load, limit_)) {
        move(node, pack);
      } else {
        pack = cluster_of_[node];
      }
    }
  }

  Clustering number() && {
    Clustering clustering{std::move(cluster_of_)};
    LargeVector<Node>& number_of = favourite_;
    std::ranges::fill(number_of, kNone);
    for (Node& cluster : clustering.cluster_of) {
      if (number_of[cluster] == kNone) number_of[cluster] = clustering.count++;
      cluster = number_of[cluster];
    }
    return clustering;
  }

 private:
  void move(Node node, Node cluster) {
    if (cluster == cluster_of_[node]) return;
    take_from(loads_[std::exchange(cluster_of_[node], cluster)], graph_.loads()[node]);
    add_to(loads_[cluster], graph_.loads()[node]);
  }

  const LinkedNodes& graph_;
  Load limit_;
  Workspace& workspace_;
  LargeVector<Node> cluster_of_;
  LargeVector<Node> favourite_;  // The cluster to which a node's edges weigh most, full or not.
  LargeVector<Load> loads_;
};

}  // namespace

Clustering find_clusters(const LinkedNodes& graph, const Load& limit, uint64_t seed,
                         Workspace& workspace) {
  Clusters clusters(graph, limit, workspace);
  workspace.begin("finding clusters", kMostRounds * graph.link_count());
  for (int round = 0; round < kMostRounds; ++round) {
    if (clusters.propagate(derive(seed, round)) < graph.node_count() / 20) break;
  }
  clusters.gather_loners();
  return std::move(clusters).number();
}

}  // namespace graphfeed
