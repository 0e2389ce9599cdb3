#pragma once

#include "graphfeed/sampler/batch/loader_plan.h"

// Checks, at registration, that a loader's batches will suit the model and fit in memory.
namespace graphfeed {

void check_expectations(const Schema& schema, const BatchSchema& batch,
                        const v1::RegisterLoaderRequest& request);

// Throws if the first batch's seeds alone, without neighbours, exceed `max_batch_bytes` or
// `ring_memory`.
void check_seeds_fit(const Schema& schema, const LoaderPlan& plan, const SeedTable& seeds,
                     uint64_t ring_memory);

// Throws if some rows stay on disk and `feature_memory` is too small to read a batch's rows. The
// sizes are for one server, and `servers` of them share the budget that the user gave.
void check_feature_memory(const Schema& schema, const LoaderPlan& plan,
                          std::optional<uint64_t> feature_memory, uint64_t feature_bytes,
                          uint32_t servers);

}  // namespace graphfeed
