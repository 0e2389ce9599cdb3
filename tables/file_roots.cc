#include "graphfeed/tables/file_roots.h"

#include <algorithm>
#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/tables/checked_files.h"

namespace graphfeed::tables {
namespace {

// Returns the real path, with a slash at its end. Returns "" if that cannot be known yet: after a
// broken symbolic link, or a ".." in a part that does not exist, since creating that part could
// touch any folder on the way.
std::string resolve_path(const std::string& path) {
  namespace fs = std::filesystem;
  if (is_url(path)) {
    const bool is_plain = std::ranges::count(split(path, "/"), "..") == 0 &&
                          path.find_first_of("?#%\\") == std::string::npos;
    return is_plain ? (fs::path(path) / "").string() : "";
  }
  fs::path resolved;
  std::error_code failure;
  for (const fs::path& name : fs::path(path)) {
    resolved /= name;
    if (fs::exists(fs::symlink_status(resolved, failure))) {
      resolved = fs::canonical(resolved, failure);
      if (failure) return "";
    } else if (name == "..") {
      return "";
    }
  }
  return resolved / "";
}

}  // namespace

FileRoots::FileRoots(const std::vector<std::string>& roots) {
  for (const std::string& root : roots) {
    if (root.empty()) refuse("--file-root is empty");
    within("--file-root", [&] { make_folders(root); });
    if (roots_.emplace_back(resolve_path(absolute_or_url(root))).empty())
      refuse("--file-root is {} (valid: a folder, or a URL without a query)", quote(root));
  }
}

void FileRoots::check(const std::string& path) const {
  if (roots_.empty()) return;
  const std::string resolved = path.find('\0') == std::string::npos ? resolve_path(path) : "";
  std::vector<std::string> labels;
  for (const std::string& root : roots_) {
    if (resolved.starts_with(root)) return;
    labels.push_back(quote(root));
  }
  refuse("{} leads outside the server's --file-root; use a path within {}", quote(path),
         join(labels));
}

}  // namespace graphfeed::tables
