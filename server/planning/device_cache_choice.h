#pragma once

#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/shm/batch_schema.h"

namespace graphfeed {

// Returns how many rows of each node type a trainer should cache in `budget` bytes. Types share the
// budget in proportion to their out-edges, and a share that one type cannot use goes to the others.
std::vector<uint64_t> count_device_cache_rows(const Schema& schema, const BatchSchema& batch,
                                              uint64_t budget);

}  // namespace graphfeed
