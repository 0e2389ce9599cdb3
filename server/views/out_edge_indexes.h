#pragma once

#include <vector>

#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Returns the edge index of each of the relation's edges whose source is in the held partition
// `part`. They are in the order of `stored`, which is the relation's out-edges or its added
// reverse's in-edges.
std::vector<EdgeIndex> index_out_edges(const Cluster& cluster, uint32_t relation, Adjacency stored,
                                       uint32_t part);

}  // namespace graphfeed
