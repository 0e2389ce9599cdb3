#pragma once

#include "graphfeed/partitioner/readers/table.h"

namespace graphfeed {

// Concatenates the parts' rows. Later parts may order their columns differently, if they name them.
std::unique_ptr<InputTable> join_tables(std::vector<std::unique_ptr<InputTable>> parts);

}  // namespace graphfeed
