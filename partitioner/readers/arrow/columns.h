#pragma once

#include <arrow/type_fwd.h>

#include <span>

#include "graphfeed/partitioner/readers/cells.h"

// The one place where Arrow columns become IDs, times and features, whatever format they came from.
namespace graphfeed {

using ArrowColumn = std::shared_ptr<arrow::Array>;

// Where a run of rows came from, for messages. It lives as long as the rows do.
class Origin {
 public:
  virtual ~Origin() = default;

  // `line 7 of "edges.csv"`.
  virtual std::string where(uint64_t row) const = 0;
  // Adds the file, the row and the column to an error.
  virtual Error error_at(uint64_t row, size_t column, const Error& cause) const = 0;

  bool is_text = false;         // In text, numbers have no types, and an empty string is missing.
  std::optional<char> decimal;  // Set if the user gave it, or the file shows it to be a comma.
};

// The origin of rows that are counted from 0, in a file or a frame.
std::shared_ptr<const Origin> origin_in(const std::string& label, const std::string& column,
                                        uint64_t first_row);

// Converts a run of rows, with one entry in `columns` for each column of the request. The result is
// stored in `scratch`.
Cells read_cells(std::span<const ArrowColumn> columns, const ColumnRequest& request,
                 const std::shared_ptr<const Origin>& origin,
                 const std::shared_ptr<ScratchFile>& scratch, arrow::MemoryPool* pool);

// Whether the type holds strings or UUIDs.
bool is_text(const arrow::DataType& type);
// These two go by a column's first rows. holds_text() is false for dates and vectors held as
// strings.
bool holds_text(const ArrowColumn& first_rows);
std::string sign_of_strings_in(const ArrowColumn& first_rows);

}  // namespace graphfeed
