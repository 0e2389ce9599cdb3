#pragma once

#include <vector>

#include "graphfeed/inspector/trial_batches.h"
#include "graphfeed/shm/batch_schema.h"

namespace graphfeed {

// How reads of a host's own rows would divide between memory and disk, summed over some batches.
// The look-ahead cache, which is not counted here, saves some more reads.
struct MemorySums {
  uint64_t own_rows = 0;
  std::vector<uint64_t> disk_rows;  // For each budget.
  uint64_t advised_budget = 0;      // The largest of the hosts' advised budgets.

  MemorySums& operator+=(const MemorySums& other);
};

// Lists the budgets to try. They double, up to one that holds `features` for any of the hosts. Each
// entry of `hosts` lists a host's partitions.
std::vector<uint64_t> list_feature_budgets(const PartitionBook& book,
                                           const BatchSchema::FeatureLists& features,
                                           const std::vector<std::vector<uint32_t>>& hosts);

// `host` must have only that host's partitions open.
MemorySums estimate_memory(const PartitionBook& host, const BatchSchema::FeatureLists& features,
                           const std::vector<TrialBatch>& batches,
                           const std::vector<uint64_t>& budgets);

}  // namespace graphfeed
