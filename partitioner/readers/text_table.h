#pragma once

#include "graphfeed/partitioner/readers/table.h"

namespace graphfeed {

// Delimited text, Matrix Market and KONECT. `first` is an earlier file of the same table, or null.
// An empty file gives a table with no columns.
std::unique_ptr<InputTable> open_text_table(const std::string& path, Purpose purpose,
                                            ReadingOptions options, const InputTable* first);

}  // namespace graphfeed
