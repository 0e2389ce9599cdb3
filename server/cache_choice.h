#pragma once

#include <vector>

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// The nodes held elsewhere that this server's batches are likeliest to meet, by type and in rising
// order, whose rows fit in `budget` bytes. A type whose `row_bytes` is zero gets none.
std::vector<std::vector<NodeIndex>> choose_cached_nodes(const PartitionBook& book,
                                                        const std::vector<uint64_t>& row_bytes,
                                                        uint64_t budget);

}  // namespace graphfeed
