#pragma once

#include "graphfeed/partitioner/readers/arrow/columns.h"

// Undoes Arrow's many ways to hold the same values. Each of these may throw a CellError.
namespace graphfeed {

// A null position gives a null.
ArrowColumn take(const ArrowColumn& values, const arrow::Array& positions, arrow::MemoryPool* pool);

// Empty if a value would change, or there is no such cast.
ArrowColumn try_cast(const ArrowColumn& column, const std::shared_ptr<arrow::DataType>& type,
                     arrow::MemoryPool* pool);

// With no dictionary. Decimals become int64 or float64, unless `as_text` has them become strings,
// as UUIDs always do.
ArrowColumn plain(ArrowColumn column, bool as_text, arrow::MemoryPool* pool);

bool has_strings(const arrow::Array& column);
// A null gives a view of null.
std::vector<std::string_view> strings_in(const arrow::Array& column);

// The numbers of lists, tensors and Spark's vectors, row after row. A null list gives a null for
// each. `shape` has the row count, and gets the further dimensions. Rows that are all null give an
// array of nulls with no type.
ArrowColumn flatten(const ArrowColumn& column, std::vector<int64_t>& shape,
                    arrow::MemoryPool* pool);

}  // namespace graphfeed
