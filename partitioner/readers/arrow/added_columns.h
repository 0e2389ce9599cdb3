#pragma once

#include <arrow/type_fwd.h>

#include "graphfeed/partitioner/readers/arrow_readers.h"

// Columns that an input table has but its file does not store. They come after the file's columns.
namespace graphfeed {

// Adds a column for each folder key, unless the file has a column of that name.
std::unique_ptr<InputTable> with_folder_keys(std::unique_ptr<InputTable> table,
                                             const FolderKeys& keys);

// pandas stores an index as columns, or, if it is evenly spaced, only in the schema's metadata.
std::vector<std::string> pandas_index_columns(const arrow::Schema& schema);
std::unique_ptr<InputTable> with_range_index(std::unique_ptr<InputTable> table,
                                             const arrow::Schema& schema);

}  // namespace graphfeed
