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
// The part of a cache's budget that is for looking ahead. Zero if all of the other servers' rows
// fit.
uint64_t look_ahead_share(const PartitionBook& book, const BatchSchema::FeatureLists& features,
                          uint64_t budget);
// The same choice for a whole cache of `features`, less that part and the overhead.
std::vector<std::vector<NodeIndex>> choose_cached_nodes(const PartitionBook& book,
                                                        const BatchSchema::FeatureLists& features,
                                                        uint64_t budget);

}  // namespace graphfeed
