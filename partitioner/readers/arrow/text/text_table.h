#pragma once

#include "graphfeed/partitioner/readers/arrow_readers.h"

namespace graphfeed {

// Delimited text, Matrix Market and KONECT. An empty file gives a table with no columns.
std::unique_ptr<InputTable> open_text_table(const FileToRead& given);

}  // namespace graphfeed
