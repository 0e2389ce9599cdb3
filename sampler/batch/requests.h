#pragma once

#include "graphfeed/sampler/batch/batch_seeds.h"
#include "graphfeed/sampler/cluster/cluster.h"

// These turn a request into the plan and seeds of a batch. Both throw if the request is invalid.
namespace graphfeed {

// Adapts the plan to one request, which may give edges or pairs, and may bring its own negatives.
LoaderPlan plan_for_links(const Schema& schema, LoaderPlan plan, const v1::BatchRequest& request);

// May block on other servers.
BatchSeeds requested_seeds(const Cluster& cluster, const LoaderPlan& plan,
                           const v1::BatchRequest& request);

}  // namespace graphfeed
