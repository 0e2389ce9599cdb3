#pragma once

#include <string>
#include <vector>

#include "graphfeed/proto/rpc/address.h"

namespace graphfeed {

// Reads one host per line, as HOST, HOST PORT or HOST:PORT. A host's rank is its position.
std::vector<Address> read_host_file(const std::string& path);

// Parses entries of the same forms, separated by commas.
std::vector<Address> parse_host_list(const std::string& list);

}  // namespace graphfeed
