#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace graphfeed {

struct IdListingOptions {
  std::string folder;
  std::string type;  // Empty for the only one with string IDs.
  std::vector<std::string> encode;
  std::vector<std::string> decode;
  bool csv = false;
  bool for_spreadsheet = false;  // CSV with an apostrophe before what would be a formula.
  bool to_terminal = false;      // Control characters are then escaped in CSV too.
};

// A line for each of `encode` or `decode`, or with neither the whole mapping, in pieces. Returns
// how many of the strings that it wrote as CSV a spreadsheet would take for formulas.
uint64_t list_ids(const IdListingOptions& options,
                  const std::function<void(const std::string&)>& print);

}  // namespace graphfeed
