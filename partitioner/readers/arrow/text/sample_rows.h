#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graphfeed/partitioner/readers/arrow/text/fields.h"
#include "graphfeed/partitioner/readers/arrow/text/records.h"
#include "graphfeed/partitioner/readers/table.h"

namespace graphfeed {

// A line at the start of a file that is neither blank nor a comment.
struct SampleRow {
  std::string_view line;
  std::string_view comment_above;  // The last comment since the previous row, without its mark.
  std::vector<std::string> fields;
  size_t filled_width = 0;
};

// The first few hundred rows of the text.
std::vector<SampleRow> sample_rows(std::string_view text, const Dialect& dialect);

// The separator that gives most rows the same width. A file of one column gets one that splits
// nothing.
char infer_separator(std::string_view text, Dialect dialect, Purpose purpose);

// The commonest number of fields, less columns at the end that are always empty.
size_t infer_width(const std::vector<SampleRow>& rows);

}  // namespace graphfeed
