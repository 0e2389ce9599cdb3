#pragma once

#include "graphfeed/common/memory_budget.h"
#include "graphfeed/common/terms.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/batch/loader_plan.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/scratch.h"

namespace graphfeed {

// Validates all of a loader's seeds, records their count in `plan` and their fingerprint in
// `terms`, and returns the seeds that this rank keeps, as the words of a SeedTable. Seeds are in
// the schema's order of types or relations, and a mask's seeds are in order of ID. `memory` grows
// by their size. May block on other servers.
Scratch<uint64_t> resolve_seeds(const Cluster& cluster, const v1::RegisterLoaderRequest& request,
                                LoaderPlan& plan, LoaderTerms& terms, MemoryBudget::Claim& memory);

}  // namespace graphfeed
