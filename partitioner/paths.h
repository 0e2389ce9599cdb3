#pragma once

#include <string>
#include <vector>

namespace graphfeed {

// The path itself, a folder's files or a pattern's matches, in natural order. `base` is where a
// relative path starts, and is never a pattern.
std::vector<std::string> expand_path(const std::string& given, const std::string& base = {});

// With links followed.
bool lies_within(const std::string& path, const std::string& folder);

}  // namespace graphfeed
