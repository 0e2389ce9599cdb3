#include "graphfeed/partitioner/stream/stream_assignment.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/random.h"
#include "graphfeed/partitioner/metis_assignment.h"
#include "graphfeed/partitioner/stream/clustering.h"
#include "graphfeed/partitioner/stream/refinement.h"

namespace graphfeed {
namespace {

using Node = DiskGraph::Node;

// METIS takes a graph of this size in under a second and in 50 MB.
constexpr uint64_t kFewLinks = 400'000;
constexpr uint64_t kFewNodes = 50'000;
// Larger clusters would leave METIS too little freedom to balance.
constexpr uint64_t kLeastClustersPerPart = 16;

// If clusters at their size limit still have too many edges, METIS gets a sample of them. An edge's
// chance grows with its weight, and is the same from both ends.
MetisGraph sample_for_metis(const DiskGraph& graph, uint64_t seed, Workspace& workspace) {
  workspace.begin("preparing for METIS", 2 * graph.link_count());
  uint64_t total_weight = 0;
  graph.for_each_node(workspace, [&](Node, DiskGraph::Links links) {
    for (const auto& link : links) total_weight += link.weight;
  });
  const uint64_t most_links = std::max(kFewLinks, 16 * graph.node_count());
  workspace.require(metis_memory(graph.node_count(), std::min(graph.link_count(), most_links)),
                    "METIS's work on the clusters");
  const uint64_t sure_weight =
      graph.link_count() <= most_links ? 1 : divide_up(total_weight, most_links);
  const uint64_t unit = total_weight / (1 << 29) + 1;  // METIS sums weights in 32 bits.

  MetisGraph metis{{0}};
  graph.for_each_node(workspace, [&](Node node, DiskGraph::Links links) {
    for (const auto& [other, weight] : links) {
      const auto [low, high] = std::minmax(node, other);
      if (reduce(derive(derive(seed, low), high), sure_weight) >= weight) continue;
      metis.neighbors.push_back(static_cast<int32_t>(other));
      metis.weights.push_back(
          static_cast<int32_t>(divide_up(std::max<uint64_t>(weight, sure_weight), unit)));
    }
    metis.offsets.push_back(static_cast<int32_t>(metis.neighbors.size()));
  });
  return metis;
}

LargeVector<Part> cut(const DiskGraph& graph, uint32_t parts, uint64_t seed, bool is_finest,
                      Workspace& workspace) {
  Clustering clusters;
  const bool small = graph.link_count() <= kFewLinks && graph.node_count() <= kFewNodes;
  if (is_finest || !small) {
    Load limit = graph.total_load();
    for (uint64_t& each : limit) each = divide_up(each, kLeastClustersPerPart * parts);
    clusters = find_clusters(graph, limit, seed, workspace);
  }
  LargeVector<Part> part_of;
  if (clusters.count >= kFewestNodesForMetis * parts &&
      clusters.count < graph.node_count() / 10 * 9) {
    const LargeVector<Part> part_of_cluster =
        cut(DiskGraph(graph, clusters.cluster_of, clusters.count, workspace), parts, mix(seed + 1),
            false, workspace);
    part_of = workspace.allocate<Part>(graph.node_count(), "the assignment");
    for (Node node = 0; node < part_of.size(); ++node)
      part_of[node] = part_of_cluster[clusters.cluster_of[node]];
  } else {
    part_of =
        run_metis(sample_for_metis(graph, seed, workspace), graph.loads(), parts, seed, workspace);
  }
  clusters = {};
  refine(graph, parts, part_of, workspace);
  return part_of;
}

}  // namespace

LargeVector<Part> stream_assignment(const DiskGraph& graph, uint32_t parts, uint64_t seed,
                                    Workspace& workspace) {
  return cut(graph, parts, seed, true, workspace);
}

LargeVector<Part> stream_assignment(const FlatGraph& graph, uint32_t parts, uint64_t seed,
                                    Workspace& workspace) {
  // The buckets of DiskGraph then still number under 2^16.
  constexpr uint64_t kMostNodes = uint64_t{1} << 31;
  if (graph.node_count() > kMostNodes) {
    refuse(
        R"({} nodes are too many for the method "stream" (valid: up to 2^31); use "random" or give an assignment)",
        graph.node_count());
  }
  return cut(DiskGraph(graph, workspace), parts, seed, true, workspace);
}

}  // namespace graphfeed
