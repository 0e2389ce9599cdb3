#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partitioner/workspace.h"

// Which files make a table, as Spark, Hive and Delta lay them out.
namespace graphfeed {

// The keys of the KEY=VALUE folders that a file is in, outermost first. A null key has no value.
using FolderKeys = std::vector<std::pair<std::string, std::optional<std::string>>>;

struct TableFile {
  std::string path;
  FolderKeys keys;
};

// Lists a table's files in order, without those that a Delta log has removed. Throws for other
// formats with a log. Folders that all of `given` name or lie in give no keys, except that
// `with_own_keys` includes the innermost ones.
std::vector<TableFile> list_table_files(const std::vector<std::string>& given,
                                        const std::string& base, bool with_own_keys,
                                        const Workspace& workspace);

// Decodes the percent escapes in a URL or in a folder's name.
std::string unescape(std::string_view text);

}  // namespace graphfeed
