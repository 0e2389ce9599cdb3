#pragma once

#include "graphfeed/common/quantization.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// Reads float32 rows, once or a few times, and refuses NaN and infinity. A column's part of the
// table follows from its values alone, in whatever order they come. docs/guides/partitioning.md says what
// is kept exactly.
Quantization choose_table(const Rows& values, uint32_t bits, const std::string& what,
                          Workspace& workspace);

}  // namespace graphfeed
