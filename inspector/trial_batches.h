#pragma once

#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/sampler/batch/seed_schedule.h"
#include "graphfeed/sampler/batch/seed_table.h"

namespace graphfeed {

struct TrialBatch {
  uint64_t seeds = 0;
  uint64_t edges = 0;
  uint64_t usual_nodes = 0;  // A server's estimate of a batch's nodes, before it has sampled any.
  std::vector<std::vector<NodeIndex>> nodes;  // By type.
};

// Samples the batches that a node loader with `seed=0` would give at its first `steps` steps.
// `seeds` are those that its rank keeps. Nodes of partitions that `book` does not hold are not
// expanded.
std::vector<TrialBatch> sample_trial_batches(const PartitionBook& book,
                                             const std::vector<Seed>& seeds,
                                             const SeedSchedule& schedule,
                                             const std::vector<int64_t>& fanouts, bool blocks,
                                             uint64_t steps);

}  // namespace graphfeed
