#pragma once

#include <vector>

#include "graphfeed/sampler/batch/view_features.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// What the stored edges of one partition take from the forward edges with the same ends.
struct FollowedEdges {
  std::vector<uint8_t> visible;
  std::vector<int64_t> times;
};

// By partition, for a relation that follows another. Parallel edges pair up in order of ID, and an
// edge with no forward one is always visible. Reads all of the forward edges, wherever they live.
std::vector<FollowedEdges> follow_edges(const Cluster& cluster, const ViewFeatures& features,
                                        uint32_t relation);

}  // namespace graphfeed
