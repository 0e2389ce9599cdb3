#pragma once

#include <vector>

#include "graphfeed/sampler/batch/view_features.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// The mask values and times that one partition's reverse edges take from their forward edges.
struct FollowedEdges {
  std::vector<uint8_t> visible;
  std::vector<int64_t> times;
};

// Returns them by partition, for a reverse that takes its mask or times from its forward relation.
// Parallel edges are paired in order of ID, and an edge with no forward edge is always visible.
// Reads all forward edges, and so blocks on other servers.
std::vector<FollowedEdges> follow_edges(const Cluster& cluster, const ViewFeatures& features,
                                        uint32_t relation);

}  // namespace graphfeed
