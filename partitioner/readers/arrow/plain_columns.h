#pragma once

#include "graphfeed/partitioner/readers/arrow/columns.h"

// Normalises Arrow's many encodings of the same values. These functions may throw a CellError.
namespace graphfeed {

// A null position gives a null.
ArrowColumn take(const ArrowColumn& values, const arrow::Array& positions, arrow::MemoryPool* pool);

// Null if a value would change, or there is no such cast.
ArrowColumn try_cast(const ArrowColumn& column, const std::shared_ptr<arrow::DataType>& type,
                     arrow::MemoryPool* pool);

// Decodes dictionaries. Decimals become int64 or float64, or strings if `as_text`. UUIDs always
// become strings.
ArrowColumn plain(ArrowColumn column, bool as_text, arrow::MemoryPool* pool);

bool has_strings(const arrow::Array& column);
// A null gives a view whose data() is null.
std::vector<std::string_view> strings_in(const arrow::Array& column);

// Flattens lists, tensors and Spark's vectors to their numbers, row after row. A null list gives a
// null for each of its numbers. `shape` comes with the row count, and gets the other dimensions. If
// all rows are null, the result is an array of nulls with no type.
ArrowColumn flatten(const ArrowColumn& column, std::vector<int64_t>& shape,
                    arrow::MemoryPool* pool);

}  // namespace graphfeed
