#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/partitioner/readers/string_numbering.h"

// What is asked of a table's columns, and how the runs of rows that come back become one array.
namespace graphfeed {

// Stands for a missing category or label, and for the ID of a row that is to be dropped.
inline constexpr int64_t kMissing = -1;

enum class ReadAs { kValues, kIds, kCategories };

struct ColumnChoice {
  size_t position;
  std::optional<std::string> fill;
  std::string time_format;
};

struct ColumnRequest {
  ColumnRequest for_column(size_t i) const;

  std::vector<ColumnChoice> columns;  // Several make a matrix, of values.
  ReadAs as = ReadAs::kValues;
  StringNumbering* strings = nullptr;  // For categories, and for IDs that are strings.
  bool kind_was_given = false;         // Then "007" may be an integer ID.
  // Whether a missing integer, or an ID that is missing or unknown, may become kMissing.
  bool marks_missing = false;
  std::vector<std::string> missing_marks;  // Beside the usual ones.
};

// The cells of one request, or of some of its rows.
struct Cells {
  Rows rows;
  std::optional<TimeUnit> unit;
  // Numbers from text have no dtype until all are known; these say which would hold them.
  bool from_text = false;
  bool fits_float32 = true;
  bool fits_float64 = true;
  uint64_t missing = 0;  // The count of numbers that are NaN for that reason.
  // Set for integers that are held as float64 because some are missing. It gives the error that
  // stands, unless other rows have fractions or the request marks what is missing.
  std::function<Error()> missing_integer;
  bool is_blank = false;   // All are missing, so they say nothing of the type.
  bool is_filled = false;  // The same, but each row has become one fill.
};

// What a request gets of an array.
Cells cells_of(const Rows& array, const ColumnRequest& request, Workspace& workspace);

// Each takes the dtype and the unit that hold all.
Cells side_by_side(std::vector<Cells> columns);
Cells join_cells(std::vector<Cells> parts);

// Once all rows are joined. Numbers from text become int64, bool, or float32 if that holds them and
// otherwise float64.
Cells settle(Cells cells, const ColumnRequest& request);

// Whether an integer that is no node ID looks like a hash, and not like a mark such as -1.
bool is_hash(int64_t id, bool is_unsigned);
inline constexpr const char* kSignOfHashes = "hashes, which are negative or over 2^63";

}  // namespace graphfeed
