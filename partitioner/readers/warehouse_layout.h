#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partitioner/workspace.h"

// Which files make a table, as Spark, Hive and Delta lay them out.
namespace graphfeed {

// Of the folders named KEY=VALUE that a file is in, from the outermost. A null has no value.
using FolderKeys = std::vector<std::pair<std::string, std::optional<std::string>>>;

struct TableFile {
  std::string path;
  FolderKeys keys;
};

// In order, without those that a Delta log has removed. Other formats with a log are refused.
// Folders that all of `given` name, or lie in, give no keys, but for the last ones `with_own_keys`.
std::vector<TableFile> list_table_files(const std::vector<std::string>& given,
                                        const std::string& base, bool with_own_keys,
                                        const Workspace& workspace);

// Without the percent signs that stand for other characters in a URL or in a folder's name.
std::string unescape(std::string_view text);

}  // namespace graphfeed
