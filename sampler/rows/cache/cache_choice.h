#pragma once

#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/shm/batch_schema.h"

namespace graphfeed {

uint64_t cache_directory_bytes(const PartitionBook& book, uint32_t type);
// The bytes of the cache's directories and padding, which count against its budget.
uint64_t cache_overhead_bytes(const PartitionBook& book, const BatchSchema::FeatureLists& features);
std::vector<uint64_t> row_bytes_by_type(const PartitionBook& book,
                                        const BatchSchema::FeatureLists& features);

// Chooses the remote nodes that this server's batches are most likely to need, as far as their rows
// fit in `budget` bytes. Returns them by type, in increasing order. A type whose `row_bytes` is
// zero gets none.
std::vector<std::vector<NodeIndex>> choose_cached_nodes(const PartitionBook& book,
                                                        const std::vector<uint64_t>& row_bytes,
                                                        uint64_t budget);
// Likewise for a cache of `features`, where `budget` must also cover the overhead.
std::vector<std::vector<NodeIndex>> choose_cached_nodes(const PartitionBook& book,
                                                        const BatchSchema::FeatureLists& features,
                                                        uint64_t budget);

// The mean size of the features' stored rows, weighted by their number.
uint64_t mean_row_bytes(const PartitionBook& book, const BatchSchema::FeatureLists& features);
// The part of a cache's budget that goes to the look-ahead cache instead of fixed copies. Zero if
// all the other servers' rows fit, or if the part would be too small for batches of `batch_nodes`.
uint64_t look_ahead_bytes(const PartitionBook& book, const BatchSchema::FeatureLists& features,
                          uint64_t budget, uint64_t batch_nodes);

}  // namespace graphfeed
