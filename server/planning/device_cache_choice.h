#pragma once

#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/shm/batch_schema.h"

namespace graphfeed {

// By node type: how many rows of its features a trainer should keep in `budget` bytes. Types share
// it in proportion to their out-edges, and what one cannot use goes to the others.
std::vector<uint64_t> count_device_cache_rows(const Schema& schema, const BatchSchema& batch,
                                              uint64_t budget);

}  // namespace graphfeed
