#pragma once

#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster.h"
#include "graphfeed/sampler/seed_schedule.h"

namespace graphfeed {

// All of a loader's seeds, type after type in the schema's order. Those of a mask are in order of
// ID. May block on other servers.
std::vector<Seed> resolve_seeds(const Cluster& cluster, const v1::RegisterLoaderRequest& request);

}  // namespace graphfeed
