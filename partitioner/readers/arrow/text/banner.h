#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graphfeed/partitioner/readers/table.h"

namespace graphfeed {

// What the first lines of a Matrix Market or KONECT file declare.
struct Banner {
  std::string format;
  Declarations declared;
  std::vector<std::string> names;  // The columns' names. A KONECT file may have only the first few.
  uint64_t lines = 0;              // How many lines come before the rows.
  std::optional<uint64_t> rows;
};

std::optional<Banner> read_banner(std::string_view text);

}  // namespace graphfeed
