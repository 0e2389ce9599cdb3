#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graphfeed/sampler/batch/batch_seeds.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// A loader's seeds of one node type or relation. They are resolved in runs, to save memory: a rank
// must validate and count all ranks' seeds, but keeps only its own.
struct SeedList {
  using Visit = std::function<void(const SeedGroup&, const std::vector<uint64_t>& edge_ids)>;

  uint32_t owner;
  uint64_t count;
  // May block on other servers. An empty list has one empty run.
  std::function<void(const Visit&)> for_each_run;
};

// Returns the lists in the schema's order. The arguments must outlive them. May block on other
// servers.
std::vector<SeedList> list_seeds(const Cluster& cluster, const LoaderPlan& plan,
                                 const v1::RegisterLoaderRequest& request);

}  // namespace graphfeed
