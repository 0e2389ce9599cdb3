#pragma once

#include <vector>

#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// The index of each of a relation's edges that start in a held partition, in the order in which
// `stored` lists them: as its own out-edges, or as the in-edges of its added reverse.
std::vector<EdgeIndex> index_out_edges(const Cluster& cluster, uint32_t relation, Adjacency stored,
                                       uint32_t part);

}  // namespace graphfeed
