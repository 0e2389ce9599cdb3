#pragma once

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
  bool to_terminal = false;  // Control characters are then escaped in CSV too.
};

// A line for each of `encode` or `decode`, or with neither the whole mapping, in pieces.
void list_ids(const IdListingOptions& options,
              const std::function<void(const std::string&)>& print);

}  // namespace graphfeed
