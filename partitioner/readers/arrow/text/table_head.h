#pragma once

#include <optional>
#include <span>

#include "graphfeed/partitioner/readers/arrow/text/sample_rows.h"

namespace graphfeed {

// The lines before a table's first row: titles, and then perhaps a header.
struct TableHead {
  size_t titles = 0;
  std::optional<std::vector<std::string>> header;
  // Set if the first row after the titles could as well be a header.
  bool in_doubt = false;
};

// `first` is an earlier file of the same table, or null.
TableHead infer_head(std::span<const SampleRow> rows, size_t width, const ReadingOptions& options,
                     const InputTable* first);

// The names in a comment, as numpy.savetxt and SNAP write a header.
std::optional<std::vector<std::string>> header_in(std::string_view comment, const Dialect& dialect);

bool counts_from_zero(std::span<const std::string> fields);

}  // namespace graphfeed
