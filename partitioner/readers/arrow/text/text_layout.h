#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graphfeed/partitioner/readers/arrow/text/records.h"
#include "graphfeed/partitioner/readers/table.h"

namespace graphfeed {

// What the start of a text file shows about the whole.
struct TextLayout {
  Dialect dialect;
  std::vector<TableColumn> columns;           // Empty if the file is empty.
  std::vector<std::string> signs_of_strings;  // By column, as InputTable gives them.
  uint64_t bytes_before_rows = 0;
  uint64_t lines_before_rows = 0;
  bool numbered_first_row = false;
  std::string form;
};

// Infers the options that the user left unset. `sample` is whole lines, and is the whole file
// unless `has_more`. Throws on anything ambiguous, naming the line and the flag that settles it.
// `first` is an earlier file of the same table, or null.
TextLayout infer_layout(std::string_view sample, bool has_more, Purpose purpose,
                        const ReadingOptions& options, const InputTable* first);

}  // namespace graphfeed
