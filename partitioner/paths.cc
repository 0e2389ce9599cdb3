#include "graphfeed/partitioner/paths.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

namespace fs = std::filesystem;

std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool comes_before(const std::string& one, const std::string& other) {
  return strverscmp(one.c_str(), other.c_str()) < 0;
}

// Skips the files that Spark and Hadoop leave, such as _SUCCESS and .part-0.crc.
void add_files(const std::string& folder, std::vector<std::string>& files) {
  for (const auto& [path, is_folder] : list_folder(folder)) {
    const std::string name = name_of(path);
    if (is_folder && is_key_folder(name)) {
      add_files(path, files);
    } else if (name.find_first_of("._") != 0) {
      if (is_folder) {
        refuse(
            "{} is a folder within a folder, and is not named KEY=VALUE; to read the files in such "
            "folders, give a pattern such as {}",
            quote(path), quote(join_path(folder, "*/*")));
      }
      files.push_back(path);
    }
  }
}

// Adds what matches the path components `names` within `folder`. Each may be a pattern.
void add_matches(const std::string& folder, std::span<const std::string> names,
                 std::vector<std::string>& files) {
  if (names.empty()) {
    if (is_key_folder(name_of(folder)) && is_folder(folder)) return add_files(folder, files);
    return files.push_back(folder);
  }
  if (names.front().find_first_of("*?[\\") == std::string::npos) {
    const std::string next = join_path(folder, names.front());
    if (names.size() > 1 || is_file(next) || is_folder(next))
      add_matches(next, names.subspan(1), files);
  } else if (is_folder(folder.empty() ? "." : folder)) {
    for (const FolderEntry& entry : list_folder(folder.empty() ? "." : folder)) {
      const std::string name = name_of(entry.path);
      if (fnmatch(names.front().c_str(), name.c_str(), FNM_PERIOD) == 0)
        add_matches(join_path(folder, name), names.subspan(1), files);
    }
  }
}

}  // namespace

std::string join_path(const std::string& base, const std::string& path) {
  return is_url(path) ? path : (fs::path(base) / path).string();
}

std::string absolute_path(const std::string& path) {
  const size_t scheme = is_url(path) ? path.find("//") + 1 : 0;
  std::string plain = fs::absolute(path.empty() ? "." : path.substr(scheme)).lexically_normal();
  if (plain.size() > 1 && plain.back() == '/') plain.pop_back();
  return path.substr(0, scheme) + plain;
}

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == path.npos ? "" : path.substr(0, std::max<size_t>(slash, 1));
}

bool is_folder(const std::string& path) {
  std::error_code unreadable;
  return is_url(path) ? object_store().kind_of(path) == ObjectKind::kFolder
                      : fs::is_directory(path, unreadable);
}

bool is_file(const std::string& path) {
  std::error_code unreadable;
  return is_url(path) ? object_store().kind_of(path) == ObjectKind::kFile
                      : fs::exists(path, unreadable) && !fs::is_directory(path, unreadable);
}

bool is_key_folder(const std::string& name) {
  return name.find('=') != name.npos && name.find_first_of(".=") != 0;
}

std::vector<FolderEntry> list_folder(const std::string& folder) {
  std::vector<FolderEntry> entries;
  if (is_url(folder)) {
    entries = object_store().list(folder);
  } else {
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder))
      entries.push_back({entry.path(), entry.is_directory(unreadable)});
  }
  std::ranges::sort(entries, comes_before, &FolderEntry::path);
  return entries;
}

std::vector<std::string> expand_path(const std::string& given, const std::string& base) {
  const std::string path = join_path(base, given);
  std::vector<std::string> paths;
  if (is_folder(path)) {
    add_files(path, paths);
    if (paths.empty()) refuse("the folder {} has no files", quote(path));
  } else if (const size_t wildcard = given.find_first_of("*?[");
             wildcard != given.npos && !is_file(path)) {
    const size_t fixed = given.rfind('/', wildcard) + 1;
    add_matches(join_path(base, given.substr(0, fixed)), split(given.substr(fixed), "/"), paths);
  }
  std::ranges::sort(paths, comes_before);
  return paths.empty() ? std::vector{path} : paths;
}

bool lies_within(const std::string& path, const std::string& folder) {
  if (is_url(path) || is_url(folder))
    return absolute_path(path).starts_with(absolute_path(folder) + "/");
  const fs::path relative = fs::weakly_canonical(fs::absolute(path))
                                .lexically_relative(fs::canonical(fs::path(folder) / "."));
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace graphfeed
