#pragma once

#include "graphfeed/sampler/batch/batch_seeds.h"
#include "graphfeed/sampler/cluster/cluster.h"

// What a batch is built from when its seeds come in a request. Both throw if the request is wrong.
namespace graphfeed {

// Links differ in their form and negatives from one request to the next.
LoaderPlan plan_for_links(const Schema& schema, LoaderPlan plan, const v1::BatchRequest& request);

// May block on other servers.
BatchSeeds requested_seeds(const Cluster& cluster, const LoaderPlan& plan,
                           const v1::BatchRequest& request);

}  // namespace graphfeed
