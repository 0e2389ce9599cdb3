#include "graphfeed/partitioner/readers/warehouse_layout.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/paths.h"
#include "graphfeed/partitioner/readers/delta_log.h"

namespace graphfeed {
namespace {

// The names in a path, which is first made absolute.
std::vector<std::string> names_in(const std::string& path) {
  std::vector<std::string> names = split(absolute_path(path), "/");
  while (names.size() > 1 && names.back().empty()) names.pop_back();
  return names;
}

// The folders that every file of `given` is in.
std::vector<std::string> fixed_folders(const std::string& given, const std::string& base) {
  const std::string path = join_path(base, given);
  if (is_folder(path)) return names_in(path);
  const size_t wildcard = is_file(path) ? given.npos : given.find_first_of("*?[");
  return names_in(parent_of(join_path(base, given.substr(0, wildcard) + "_")));
}

FolderKeys keys_of(const std::string& path, size_t fixed) {
  const std::vector<std::string> names = names_in(path);
  FolderKeys keys;
  for (size_t i = fixed; i + 1 < names.size(); ++i) {
    if (!is_key_folder(names[i])) continue;
    const size_t equals = names[i].find('=');
    const std::string value = unescape(names[i].substr(equals + 1));
    keys.emplace_back(unescape(names[i].substr(0, equals)),
                      value == "__HIVE_DEFAULT_PARTITION__" ? std::nullopt : std::optional(value));
  }
  return keys;
}

// The folder above any that are named KEY=VALUE.
std::string table_folder(const std::string& file) {
  std::string folder = parent_of(absolute_path(file));
  while (is_key_folder(folder.substr(folder.rfind('/') + 1))) folder = parent_of(folder);
  return folder;
}

// These formats keep deleted and replaced files in the folder, so reading all would be wrong.
void refuse_other_logs(const std::string& folder) {
  const auto has_iceberg_log = [](const std::string& root) {
    const std::string log = root + "/metadata";
    return is_folder(log) && std::ranges::any_of(list_folder(log), [](const FolderEntry& entry) {
             return entry.path.ends_with(".metadata.json");
           });
  };
  const char* format = is_folder(folder + "/.hoodie")           ? "a Hudi table"
                       : is_folder(folder + "/_spark_metadata") ? "the output of a Spark stream"
                       : has_iceberg_log(folder.ends_with("/data") ? parent_of(folder) : folder)
                           ? "an Iceberg table"
                           : nullptr;
  if (!format) return;
  refuse("{} is {}, and Graphfeed cannot read the log that says which of its rows are live; {}",
         quote(folder), format, kReadItElsewhere);
}

}  // namespace

std::vector<TableFile> list_table_files(const std::vector<std::string>& given,
                                        const std::string& base, bool with_own_keys,
                                        const Workspace& workspace) {
  std::vector<std::string> fixed = fixed_folders(given.front(), base);
  for (const std::string& each : given)
    fixed.erase(std::ranges::mismatch(fixed, fixed_folders(each, base)).in1, fixed.end());

  if (fixed.empty()) fixed.emplace_back();
  std::string root = fixed.front();
  for (const std::string& name : std::span(fixed).subspan(1)) root += "/" + name;
  // Delta may keep its files in folders with random names.
  const bool is_under_log =
      fixed.size() > (is_url(root) ? 2 : 1) && is_folder(root + "/_delta_log");
  while (with_own_keys && is_key_folder(fixed.back())) fixed.pop_back();

  std::map<std::string, std::optional<DeltaLog>> logs;  // By table folder.
  std::vector<TableFile> files;
  for (const std::string& each : given) {
    if (is_folder(join_path(base, each))) refuse_other_logs(absolute_path(join_path(base, each)));
    const std::vector<std::string> paths = expand_path(each, base);
    // A single file that is named directly is read whatever a log says.
    const bool is_named = given.size() == 1 && paths == std::vector{join_path(base, each)};
    for (const std::string& path : paths) {
      const auto [entry, is_new] = logs.try_emplace(is_under_log ? root : table_folder(path));
      auto& [folder, log] = *entry;
      if (is_new && !is_named) {
        refuse_other_logs(folder);
        log = DeltaLog::find(folder);
      }
      if (!log || log->is_live(absolute_path(path)))
        files.push_back({path, keys_of(path, fixed.size())});
    }
    if (const auto whole = logs.find(absolute_path(join_path(base, each)));
        whole != logs.end() && whole->second)
      whole->second->check_all_were_met();
  }
  for (const auto& [folder, log] : logs) {
    if (log) workspace.note(log->describe());
  }
  return files;
}

std::string unescape(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = 0;
    const char* const digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[at];
    at += is_escape ? 2 : 0;
  }
  return plain;
}

}  // namespace graphfeed
