#pragma once

#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/shm/batch_schema.h"

namespace graphfeed {

uint64_t cache_directory_bytes(const PartitionBook& book, uint32_t type);
// The directories and the padding, which count against the budget too.
uint64_t cache_overhead_bytes(const PartitionBook& book, const BatchSchema::FeatureLists& features);
std::vector<uint64_t> row_bytes_by_type(const PartitionBook& book,
                                        const BatchSchema::FeatureLists& features);

// The nodes held elsewhere that this server's batches are likeliest to meet, by type and in rising
// order, whose rows fit in `budget` bytes. A type whose `row_bytes` is zero gets none.
std::vector<std::vector<NodeIndex>> choose_cached_nodes(const PartitionBook& book,
                                                        const std::vector<uint64_t>& row_bytes,
                                                        uint64_t budget);
// The same for copies of `features` that take `budget` with their overhead.
std::vector<std::vector<NodeIndex>> choose_cached_nodes(const PartitionBook& book,
                                                        const BatchSchema::FeatureLists& features,
                                                        uint64_t budget);

// Of the features' stored rows, by their number.
uint64_t mean_row_bytes(const PartitionBook& book, const BatchSchema::FeatureLists& features);
// The part of a cache's budget that is for looking ahead, and not for copies. It is zero if all of
// the other servers' rows fit, or if it would be too small for batches of `batch_nodes`.
uint64_t look_ahead_bytes(const PartitionBook& book, const BatchSchema::FeatureLists& features,
                          uint64_t budget, uint64_t batch_nodes);

}  // namespace graphfeed
