#pragma once

#include "graphfeed/common/quantization.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// Chooses the quantisation table for float32 rows, which it reads once or a few times. Throws on
// NaN and infinity. A column's entries depend only on that column's values, in any order.
// docs/guides/partitioning.md says which values are kept exactly.
Quantization choose_table(const Rows& values, uint32_t bits, const std::string& what,
                          Workspace& workspace);

}  // namespace graphfeed
