#pragma once

#include "graphfeed/partitioner/readers/table.h"

namespace graphfeed {

std::unique_ptr<InputTable> open_parquet_table(const std::string& path);

}  // namespace graphfeed
