#pragma once

#include <span>
#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/edge_view.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

// As HasEdgesRequest packs it.
struct NodePair {
  uint64_t relation;
  NodeIndex source;
  NodeIndex destination;
};

// How many to ask about at once, which bounds a request.
inline constexpr size_t kMostPairs = 1 << 20;

// For each pair, whether an edge joins it. The view has no times, and holds the destinations.
std::vector<uint8_t> has_local_edges(const EdgeView& view, std::span<const NodePair> pairs);

// The same wherever the destinations live, with one request to each other server. `spec` names
// the view.
std::vector<uint8_t> has_edges(const Cluster& cluster, const EdgeView& view,
                               const v1::EdgeViewSpec& spec, std::span<const NodePair> pairs,
                               BatchCost& cost);

}  // namespace graphfeed
