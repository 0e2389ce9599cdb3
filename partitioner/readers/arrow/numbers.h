#pragma once

#include "graphfeed/partitioner/readers/arrow/cell_texts.h"

namespace graphfeed {

inline constexpr const char* kMissingValue =
    "a value is missing; give --fill COLUMN:VALUE or fill=, or leave the column out with "
    "--features or features=";

// Some rows of one column, in memory.
struct Numbers {
  Array values;
  Cells about;                            // The flags and the unit, without rows.
  std::optional<uint64_t> first_missing;  // Set if `values` has NaN for missing integers.
};

// Replaces each number that equals one of `marks` with a null.
ArrowColumn without_marks(const ArrowColumn& column, const std::vector<std::string>& marks,
                          arrow::MemoryPool* pool);

// Converts a plain() column that has no strings. A missing number becomes `fill`, or else NaN. May
// throw a CellError.
Numbers numbers_in(const ArrowColumn& column, const std::optional<std::string>& fill,
                   arrow::MemoryPool* pool);

}  // namespace graphfeed
