#pragma once

#include <span>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/kernels/edge_view.h"
#include "graphfeed/sampler/kernels/layer_draws.h"
#include "graphfeed/sampler/kernels/node_filter.h"
#include "graphfeed/sampler/kernels/scratch.h"

namespace graphfeed {

inline constexpr int64_t kAllNeighbors = -1;
inline constexpr int64_t kMaxFanout = 1 << 24;
inline constexpr uint64_t kMaxHopEdges = uint64_t{1} << 31;  // Per relation.

// How the nodes of one frontier pick their edges.
struct PickRule {
  Adjacency adjacency{};
  int64_t fanout = 0;
  bool replace = false;
  uint64_t key = 0;
  bool want_edges = false;
  uint64_t max_edges = 0;  // Picking more throws, before the memory is allocated.
  // The loader's options, which are also sent to other servers.
  const v1::RegisterLoaderRequest* options = &v1::RegisterLoaderRequest::default_instance();
  LayerDrift drift;
  NodeFilter among;  // If set, the fanout is -1, and only sources that pass the filter are picked.
};

// The edges from `source` to the node at `position` in a frontier are not to be picked.
struct Exclusion {
  uint64_t position;
  NodeIndex source;
  int64_t time = 0;  // If edges have their own times, only the edges at this time.

  auto operator<=>(const Exclusion&) const = default;
};

template <typename Index>
struct Frontier {
  PickRule rule;
  std::span<const Index> nodes;
  std::span<const int64_t> times;         // For each node, if the view has times.
  std::span<const Exclusion> exclusions;  // Sorted, and distinct.
  // Optional. A tag distinguishes copies of one node, and replaces the node's ID in the draws.
  std::span<const uint64_t> tags;
};

// The in-edges picked for a list of nodes, node after node.
template <typename Index>
struct Picks {
  void clear() {
    counts.clear();
    sources.clear();
    edges.clear();
    positions.clear();
  }
  // The frontier position of the node that has counts[i].
  uint32_t position_of(size_t i) const { return positions.empty() ? i : positions[i]; }

  Scratch<uint32_t> counts;
  Scratch<Index> sources;
  Scratch<EdgeIndex> edges;  // Empty unless wanted.
  // The frontier positions of the nodes in `counts`, increasing. If empty, counts[i] is node i's.
  Scratch<uint32_t> positions;
};

// Picks edges for a frontier whose nodes are all in held partitions. Samplers and servers both call
// this, which is why a batch does not depend on where its nodes live.
template <typename Index>
void pick_neighbors(const EdgeView& view, const Frontier<Index>& frontier, Picks<Index>& picks);

void check_edge_count(uint64_t edges, uint64_t max_edges);

}  // namespace graphfeed
