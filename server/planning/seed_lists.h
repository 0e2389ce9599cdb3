#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graphfeed/sampler/batch/batch_seeds.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// A loader's seeds of one node type or relation. They are resolved a run at a time, since a rank
// has to check and count all ranks' seeds, and keeps only its own.
struct SeedList {
  using Visit = std::function<void(const SeedGroup&, const std::vector<uint64_t>& edge_ids)>;

  uint32_t owner;
  uint64_t count;
  // May block on other servers. An empty list has one empty run.
  std::function<void(const Visit&)> for_each_run;
};

// In the schema's order. They refer to the arguments. May block on other servers.
std::vector<SeedList> list_seeds(const Cluster& cluster, const LoaderPlan& plan,
                                 const v1::RegisterLoaderRequest& request);

}  // namespace graphfeed
