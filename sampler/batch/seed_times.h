#pragma once

#include <span>
#include <vector>

#include "graphfeed/sampler/batch/time_scale.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Reads the times of some nodes or edges from a feature with one number per row, as the integers
// that `scale` compares. May block on other servers.
std::vector<int64_t> read_times(const Cluster& cluster, const TimeScale& scale, ColumnId column,
                                std::span<const uint64_t> rows);

}  // namespace graphfeed
