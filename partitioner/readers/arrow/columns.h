#pragma once

#include <arrow/type_fwd.h>

#include <span>

#include "graphfeed/partitioner/readers/cells.h"

// The one place where a table's columns become IDs, times and features, whatever it was read from.
namespace graphfeed {

using ArrowColumn = std::shared_ptr<arrow::Array>;

// Where a run of rows came from. It lives as long as they do.
class Origin {
 public:
  virtual ~Origin() = default;

  // `line 7 of "edges.csv"`.
  virtual std::string where(uint64_t row) const = 0;
  // With the file, the row and the column.
  virtual Error error_at(uint64_t row, size_t column, const Error& cause) const = 0;

  bool is_text = false;         // Then numbers have no types, and an empty string is missing.
  std::optional<char> decimal;  // If the user gave it, or the file shows it to be a comma.
};

// Of rows that are counted from 0, in a file or a frame.
std::shared_ptr<const Origin> origin_in(const std::string& label, const std::string& column,
                                        uint64_t first_row);

// `columns` has a run of rows for each of the request's. The result is kept in `scratch`.
Cells read_cells(std::span<const ArrowColumn> columns, const ColumnRequest& request,
                 const std::shared_ptr<const Origin>& origin,
                 const std::shared_ptr<ScratchFile>& scratch, arrow::MemoryPool* pool);

// Whether its values are names of things, as far as the type shows.
bool is_text(const arrow::DataType& type);
// These two go by a column's first rows. Dates and vectors that are held as strings are no text.
bool holds_text(const ArrowColumn& first_rows);
std::string sign_of_strings_in(const ArrowColumn& first_rows);

}  // namespace graphfeed
