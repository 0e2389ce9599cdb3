#pragma once

#include "graphfeed/partitioner/readers/arrow/columns.h"

// Cells that are still strings become numbers, bools, times or vectors. Each may throw a CellError.
namespace graphfeed {

struct TextRules {
  std::optional<char> decimal;
  std::string time_format;  // ISO 8601 if it is empty.
};

// The first cell that is not missing gives the kind. Times take the coarsest of s, us and ns that
// holds them. A view of null is missing, and so are the usual marks.
ArrowColumn parse_values(std::span<const std::string_view> cells, const TextRules& rules,
                         arrow::MemoryPool* pool);

ArrowColumn parse_ids(std::span<const std::string_view> cells, const ColumnRequest& request,
                      const TextRules& rules, arrow::MemoryPool* pool);

}  // namespace graphfeed
