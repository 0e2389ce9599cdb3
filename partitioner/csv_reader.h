#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graphfeed/common/array.h"

namespace graphfeed {

enum class CsvValues { kAny, kIntegers };

struct CsvTable {
  std::vector<std::string> header;  // In lower case; empty if there is none.
  Array values;                     // Rows by columns.
  // The first row is 0, 1, 2 and so on, which is also the header that pandas gives unnamed columns.
  bool numbered_first_row = false;
};

// Reads numbers separated by commas, tabs or semicolons. The first line is a header if none of its
// fields is a value.
// Errors name the line.
CsvTable read_csv(std::string_view text, CsvValues allowed);

}  // namespace graphfeed
