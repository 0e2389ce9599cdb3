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
};

// Reads comma-separated numbers. The first line is a header if none of its fields is a value.
// Errors name the line.
CsvTable read_csv(std::string_view text, CsvValues allowed);

}  // namespace graphfeed
