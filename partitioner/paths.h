#pragma once

#include <string>
#include <vector>

#include "graphfeed/common/os/object_store.h"

// Functions on the paths of users' input, on a disk or in an object store.
namespace graphfeed {

// Returns `path` unchanged if it is absolute or a URL.
std::string join_path(const std::string& base, const std::string& path);
// The result has no "." or "..", and no final slash. Symbolic links are not resolved.
std::string absolute_path(const std::string& path);
std::string parent_of(const std::string& path);

bool is_folder(const std::string& path);
bool is_file(const std::string& path);
// Whether the name has the form KEY=VALUE.
bool is_key_folder(const std::string& name);
// In natural order, in which "part2" comes before "part10".
std::vector<FolderEntry> list_folder(const std::string& folder);

// Returns the path itself, a folder's files or a pattern's matches, in natural order. Folders named
// KEY=VALUE are searched too. A relative path starts at `base`, which is never a pattern.
std::vector<std::string> expand_path(const std::string& given, const std::string& base = {});

// Follows symbolic links.
bool lies_within(const std::string& path, const std::string& folder);

}  // namespace graphfeed
