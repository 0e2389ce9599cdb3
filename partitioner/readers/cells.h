#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/partitioner/readers/string_numbering.h"

// Requests for an input table's columns, and how the runs of rows that are read become one array.
namespace graphfeed {

// Whether a float of so many bytes is a whole number that no other ID could have been rounded to.
inline bool is_exact_id(double value, size_t float_bytes) {
  const double limit = float_bytes == 8 ? 0x1p53 : float_bytes == 4 ? 0x1p24 : 0x1p8;
  return std::abs(value) < limit && value == std::trunc(value);
}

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

  std::vector<ColumnChoice> columns;  // Several columns of values make a matrix.
  ReadAs as = ReadAs::kValues;
  StringNumbering* strings = nullptr;  // For categories, and for IDs that are strings.
  bool kind_was_given = false;         // The user gave the kind of ID, so "007" may be an integer.
  // Whether a missing integer, or an ID that is missing or unknown, may become kMissing.
  bool marks_missing = false;
  std::vector<std::string> missing_marks;  // In addition to the usual ones.
};

// The values read for one request, or for some of its rows.
struct Cells {
  Rows rows;
  std::optional<TimeUnit> unit;
  // Numbers from text have no dtype until all are read. These say which dtypes would hold them.
  bool from_text = false;
  bool fits_float32 = true;
  bool fits_float64 = true;
  uint64_t missing = 0;  // How many numbers are NaN because they were missing.
  // Set for integers that are held as float64 because some are missing. It makes the error that
  // settle() throws, unless other rows have fractions or the request has `marks_missing`.
  std::function<Error()> missing_integer;
  bool is_blank = false;   // Every value is missing, so the type is unknown.
  bool is_filled = false;  // Every value was missing, and each row holds one fill value.
};

// Answers a request from an array. IDs that are floats become integers.
Cells cells_of(const Rows& array, const ColumnRequest& request, Workspace& workspace);

// These join cells as the columns of a matrix, and as consecutive rows. Both choose a dtype that
// holds all values, and join_cells() also converts times to one unit.
Cells side_by_side(std::vector<Cells> columns);
Cells join_cells(std::vector<Cells> parts);

// Gives cells their final dtype, once all rows are joined. Numbers from text become int64, bool, or
// float32 if that holds them and otherwise float64.
Cells settle(Cells cells, const ColumnRequest& request);

// Whether an integer that is not a valid node ID looks like a hash, and not a marker such as -1.
bool is_hash(int64_t id, bool is_unsigned);
inline constexpr const char* kSignOfHashes = "hashes, which are negative or over 2^63";

}  // namespace graphfeed
