#pragma once

#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/edge_paging.h"

namespace graphfeed {

// pick_neighbors(), whether the held edges are in memory or on disk.
template <typename Index>
void pick_held(const Cluster& cluster, const EdgeView& view, const Frontier<Index>& frontier,
               Picks<Index>& picks) {
  if (cluster.has_edges_on_disk()) page_in_edges(view, frontier);
  pick_neighbors(view, frontier, picks);
}

}  // namespace graphfeed
