#include "graphfeed/partitioner/distributed/propagation.h"

#include <algorithm>
#include <numeric>

#include "graphfeed/common/random.h"
#include "graphfeed/partitioner/stream/clustering.h"
#include "graphfeed/partitioner/stream/refinement.h"
#include "graphfeed/partitioner/stream/stream_assignment.h"

namespace graphfeed::distributed {
namespace {

// These clusters are smaller than those of "stream", which then merges them further.
constexpr uint64_t kLeastClustersPerPart = 256;
constexpr uint64_t kPairsPerCluster = 16;

class PolledNodes final : public LinkedNodes {
 public:
  PolledNodes(LargeVector<Load> loads, const RemoteLinks& links)
      : LinkedNodes(std::move(loads)), links_(links) {}

  uint64_t link_count() const override { return 2 * links_.pair_count; }

  void weigh(std::span<const Node> label_of, Workspace& workspace,
             const Visit& visit) const override {
    for (int half = 0; half < 2; ++half) poll(label_of, workspace, visit);
  }

  void weigh(std::span<const Part> label_of, Workspace& workspace,
             const Visit& visit) const override {
    auto wide = workspace.allocate<Node>(label_of.size(), "the assignment");
    for (int half = 0; half < 2; ++half) {
      std::ranges::copy(label_of, wide.begin());
      poll(wide, workspace, visit);
    }
  }

 private:
  void poll(std::span<const Node> label_of, Workspace& workspace, const Visit& visit) const {
    links_.poll(label_of, turns_++, [&](std::span<const Vote> votes) {
      std::array<Tally::Sum, Vote::kLabels> sums{};
      for (const Vote& vote : votes) {
        size_t count = 0;
        for (size_t i = 0; i < Vote::kLabels; ++i) {
          if (vote.weights[i] > 0) sums[count++] = {vote.labels[i], 0, vote.weights[i]};
        }
        visit(vote.node, std::span(sums).first(count));
      }
      workspace.advance();
    });
  }

  const RemoteLinks& links_;
  mutable uint64_t turns_ = 0;
};

Vote vote_of(Node node, Node own, std::span<const Tally::Sum> sums, uint64_t salt) {
  Vote vote{node, {own}, {}};
  std::array<uint64_t, Vote::kLabels> scores{};
  for (const auto& [label, _, weight] : sums) {
    if (label == own) {
      vote.weights[0] = weight;
      continue;
    }
    // Random low bits break ties.
    const uint64_t score = weight << 16 | (label + uint64_t{1}) * salt >> 48;
    const size_t least = std::min_element(scores.begin() + 1, scores.end()) - scores.begin();
    if (score <= scores[least]) continue;
    scores[least] = score;
    vote.labels[least] = label;
    vote.weights[least] = weight;
  }
  return vote;
}

Clustering each_alone(uint64_t nodes, const Workspace& workspace) {
  Clustering clusters{workspace.allocate<Node>(nodes, "the clusters"), nodes};
  std::iota(clusters.cluster_of.begin(), clusters.cluster_of.end(), 0);
  return clusters;
}

}  // namespace

std::vector<Vote> cast_votes(const LinkBlock& block, std::span<const Node> label_of, uint64_t turn,
                             const Workspace& workspace) {
  constexpr size_t kAhead = 24;
  const auto& [first, offsets, neighbors] = block;
  uint64_t most_links = 0;
  for (size_t i = 0; i + 1 < offsets.size(); ++i)
    most_links = std::max<uint64_t>(most_links, offsets[i + 1] - offsets[i]);
  Tally tally(workspace, most_links);
  std::vector<Vote> votes;
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    const Node node = first + i;
    const uint64_t random = derive(mix(turn / 2), node);
    if (random % 2 != turn % 2) continue;
    tally.start(offsets[i + 1] - offsets[i]);
    for (size_t link = offsets[i]; link < offsets[i + 1]; ++link) {
      __builtin_prefetch(&label_of[neighbors[std::min(link + kAhead, neighbors.size() - 1)]]);
      tally.add(label_of[neighbors[link]], 1);
    }
    votes.push_back(vote_of(node, label_of[node], tally.finish(), random | 1));
  }
  return votes;
}

LargeVector<Part> propagate_labels(LargeVector<Load> loads, const RemoteLinks& links,
                                   uint32_t parts, uint64_t seed, Workspace& workspace) {
  const PolledNodes graph(std::move(loads), links);
  const bool is_fetched = links.pair_count <= links.most_pairs;
  Load limit = graph.total_load();
  for (uint64_t& each : limit) each = divide_up(each, kLeastClustersPerPart * parts);
  Clustering clusters = is_fetched ? each_alone(graph.node_count(), workspace)
                                   : find_clusters(graph, limit, seed, workspace);

  auto coarse_loads = workspace.allocate<Load>(clusters.count, "the clusters' weights");
  for (Node node = 0; node < graph.node_count(); ++node)
    add_to(coarse_loads[clusters.cluster_of[node]], graph.loads()[node]);
  const uint64_t pairs = std::max(links.most_pairs, kPairsPerCluster * clusters.count);
  const DiskGraph coarse(std::move(coarse_loads), links.sample(clusters.cluster_of, pairs),
                         workspace);
  const LargeVector<Part> part_of_cluster = stream_assignment(coarse, parts, seed, workspace);

  auto part_of = workspace.allocate<Part>(graph.node_count(), "the assignment");
  for (Node node = 0; node < part_of.size(); ++node)
    part_of[node] = part_of_cluster[clusters.cluster_of[node]];
  clusters = {};
  if (!is_fetched) refine(graph, parts, part_of, workspace);
  return part_of;
}

}  // namespace graphfeed::distributed
