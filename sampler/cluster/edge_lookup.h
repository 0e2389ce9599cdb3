#pragma once

#include <span>
#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/edge_view.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

// The layout is that of HasEdgesRequest's packed pairs.
struct NodePair {
  uint64_t relation;
  NodeIndex source;
  NodeIndex destination;
};

// The most pairs to look up at once, which bounds a request's size.
inline constexpr size_t kMostPairs = 1 << 20;

// For each pair, whether an edge joins it. The view must have no times, and every destination must
// be held here.
std::vector<uint8_t> has_local_edges(const EdgeView& view, std::span<const NodePair> pairs);

// Like has_local_edges(), for destinations on any server. Blocks on one request to each other
// server. `spec` names the view.
std::vector<uint8_t> has_edges(const Cluster& cluster, const EdgeView& view,
                               const v1::EdgeViewSpec& spec, std::span<const NodePair> pairs,
                               BatchCost& cost);

}  // namespace graphfeed
