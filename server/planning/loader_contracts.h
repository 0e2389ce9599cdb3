#pragma once

#include "graphfeed/sampler/batch/loader_plan.h"

// What can be known at registration of whether a loader's batches will suit the model and the
// memory.
namespace graphfeed {

void check_expectations(const Schema& schema, const BatchSchema& batch,
                        const v1::RegisterLoaderRequest& request);

// Throws if the first batch's seeds, with no neighbour, are over the loader's or the server's
// bound.
void check_seeds_fit(const Schema& schema, const LoaderPlan& plan, const SeedTable& seeds,
                     uint64_t ring_memory);

// Throws if rows are left on disk by a budget that has no room for a batch's reads. The
// sizes are those of one of `servers`, which divide the budget that the user gave.
void check_feature_memory(const Schema& schema, const LoaderPlan& plan,
                          std::optional<uint64_t> feature_memory, uint64_t feature_bytes,
                          uint32_t servers);

}  // namespace graphfeed
