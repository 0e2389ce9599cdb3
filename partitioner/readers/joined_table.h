#pragma once

#include "graphfeed/partitioner/readers/table.h"

namespace graphfeed {

// The rows of all the parts in turn. Later ones may order their columns otherwise, if they name
// them.
std::unique_ptr<InputTable> join_tables(std::vector<std::unique_ptr<InputTable>> parts);

}  // namespace graphfeed
