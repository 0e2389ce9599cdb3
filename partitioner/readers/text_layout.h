#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graphfeed/partitioner/readers/records.h"
#include "graphfeed/partitioner/readers/table.h"

namespace graphfeed {

// What the start of a text file shows about the whole.
struct TextLayout {
  Dialect dialect;
  std::vector<TableColumn> columns;  // None if the file is empty.
  uint64_t bytes_before_rows = 0;
  uint64_t lines_before_rows = 0;
  bool numbered_first_row = false;
  std::string form;
};

// Infers what `options` leaves open from `sample`, which is whole lines. What could be read two
// ways is refused, with the line and the flag that settles it. `first` is an earlier file of the
// same table, or null.
TextLayout infer_layout(std::string_view sample, Purpose purpose, const ReadingOptions& options,
                        const InputTable* first);

}  // namespace graphfeed
