#pragma once

#include <vector>

#include "graphfeed/inspector/trial_batches.h"
#include "graphfeed/shm/batch_schema.h"

namespace graphfeed {

// How a host's own rows would divide between memory and disk, as sums over some batches. The
// look-ahead cache spares some more.
struct MemorySums {
  uint64_t own_rows = 0;
  std::vector<uint64_t> disk_rows;  // With each budget.
  uint64_t advised_budget = 0;      // Of several hosts, the largest.

  MemorySums& operator+=(const MemorySums& other);
};

// Doubling, up to one that holds these features of any of the hosts, given by their partitions.
std::vector<uint64_t> list_feature_budgets(const PartitionBook& book,
                                           const BatchSchema::FeatureLists& features,
                                           const std::vector<std::vector<uint32_t>>& hosts);

// `host` holds just that host's partitions.
MemorySums estimate_memory(const PartitionBook& host, const BatchSchema::FeatureLists& features,
                           const std::vector<TrialBatch>& batches,
                           const std::vector<uint64_t>& budgets);

}  // namespace graphfeed
