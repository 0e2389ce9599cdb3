#pragma once

#include "graphfeed/partitioner/readers/arrow/text/block_reader.h"

namespace graphfeed {

// A block rewritten as strict comma-separated CSV: with no comments, repeats of the header or blank
// lines, and no blanks around fields.
struct TidyBlock {
  std::string text;
  std::vector<size_t> row_starts;  // Byte offsets in the original block.
  uint64_t comments = 0;
  uint64_t repeated_headers = 0;
  // Only if rows are matched by position: the starts of lines that may or may not stand for a row
  // with no values, and how many of them are blank.
  std::vector<size_t> doubtful_lines;
  uint64_t blank_lines = 0;
};

// Rows of empty cells are left out, though with `by_position` only at the end of the file. Throws a
// CellError whose `row` is the byte offset in the block.
TidyBlock tidy(const Block& block, const Dialect& dialect, bool by_position);

inline constexpr const char* kQuotesHint =
    "; if quotes are part of the text, give --quotes FILE=no";

}  // namespace graphfeed
