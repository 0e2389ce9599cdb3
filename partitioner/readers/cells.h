#pragma once

#include "graphfeed/partitioner/readers/table.h"

// From the columns that were read to the rows that a request gets.
namespace graphfeed {

// What a request gets of columns that have a dtype of their own.
Cells cells_of(const std::vector<Rows>& columns, const ColumnRequest& request,
               Workspace& workspace);

Cells join_cells(const std::vector<Cells>& parts);
// Numbers from text become int64, bool, or float32 if that holds them and otherwise float64.
Rows settle_dtype(const Cells& cells);

}  // namespace graphfeed
