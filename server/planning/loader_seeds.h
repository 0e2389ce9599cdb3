#pragma once

#include <vector>

#include "graphfeed/common/terms.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/batch/loader_plan.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Checks all of a loader's seeds, notes them in the plan and the terms, and returns those that its
// rank keeps, as the words of a SeedTable. They are in the schema's order of types or relations,
// and those of a mask are in order of ID. May block on other servers.
std::vector<uint64_t> resolve_seeds(const Cluster& cluster,
                                    const v1::RegisterLoaderRequest& request, LoaderPlan& plan,
                                    LoaderTerms& terms);

}  // namespace graphfeed
