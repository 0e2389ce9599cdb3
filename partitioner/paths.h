#pragma once

#include <string>
#include <vector>

#include "graphfeed/common/os/object_store.h"

// The paths of users' input, on a disk or in an object store.
namespace graphfeed {

// `path` as it is, if it is absolute or a URL.
std::string join_path(const std::string& base, const std::string& path);
// With no "." or "..", and no slash at its end. Links stay.
std::string absolute_path(const std::string& path);
std::string parent_of(const std::string& path);

bool is_folder(const std::string& path);
bool is_file(const std::string& path);
// Whether the name has the form KEY=VALUE.
bool is_key_folder(const std::string& name);
// In natural order.
std::vector<FolderEntry> list_folder(const std::string& folder);

// The path itself, a folder's files or a pattern's matches, in natural order. A folder named
// KEY=VALUE stands for its files too. `base` is where a relative path starts, and is never a
// pattern.
std::vector<std::string> expand_path(const std::string& given, const std::string& base = {});

// With links followed.
bool lies_within(const std::string& path, const std::string& folder);

}  // namespace graphfeed
