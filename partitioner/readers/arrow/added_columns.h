#pragma once

#include <arrow/type_fwd.h>

#include "graphfeed/partitioner/readers/arrow_readers.h"

// Columns that a table has and its file does not store. They come after its own.
namespace graphfeed {

// A key that the file has a column for is left out.
std::unique_ptr<InputTable> with_folder_keys(std::unique_ptr<InputTable> table,
                                             const FolderKeys& keys);

// pandas stores an index as columns, or, if it is evenly spaced, only in the schema's metadata.
std::vector<std::string> pandas_index_columns(const arrow::Schema& schema);
std::unique_ptr<InputTable> with_range_index(std::unique_ptr<InputTable> table,
                                             const arrow::Schema& schema);

}  // namespace graphfeed
