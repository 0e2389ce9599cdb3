#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace graphfeed {

struct IdListingOptions {
  std::string folder;
  std::string type;  // If empty, the only node type that has string IDs.
  std::vector<std::string> encode;
  std::vector<std::string> decode;
  bool csv = false;
  bool for_spreadsheet = false;  // In CSV, put an apostrophe before text that looks like a formula.
  bool to_terminal = false;      // Escape control characters even in CSV.
};

// Implements `graphfeed ids`. Prints a line for each entry of `encode` and `decode`, or the whole
// mapping if both are empty, in one or more calls of `print`. Returns how many of the strings
// written as CSV a spreadsheet would take for formulas.
uint64_t list_ids(const IdListingOptions& options,
                  const std::function<void(const std::string&)>& print);

}  // namespace graphfeed
