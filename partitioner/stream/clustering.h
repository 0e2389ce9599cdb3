#pragma once

#include "graphfeed/partitioner/stream/linked_nodes.h"

namespace graphfeed {

struct Clustering {
  LargeVector<LinkedNodes::Node> cluster_of;  // Numbered from 0.
  uint64_t count = 0;
};

// Label propagation: each node in turn joins the cluster to which its edges weigh most, among the
// clusters whose load would stay within `limit`.
Clustering find_clusters(const LinkedNodes& graph, const Load& limit, uint64_t seed,
                         Workspace& workspace);

}  // namespace graphfeed
