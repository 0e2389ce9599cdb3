#include "graphfeed/partitioner/paths.h"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

namespace fs = std::filesystem;

std::vector<std::string> expand_path(const std::string& given, const std::string& base) {
  const std::string path = fs::path(base) / given;
  std::vector<std::string> paths;
  std::error_code unreadable;
  if (fs::is_directory(path, unreadable)) {
    // Spark and Hadoop leave such files as _SUCCESS and .part-0.crc.
    for (const auto& entry : fs::directory_iterator(path)) {
      if (entry.path().filename().string().find_first_of("._") != 0) paths.push_back(entry.path());
    }
    if (paths.empty()) refuse("the folder {} has no files", quote(path));
  } else if (glob_t found{}; !fs::exists(path, unreadable)) {
    std::string literal;
    for (const char c : base)
      literal += std::strchr("*?[\\", c) ? std::string{'\\', c} : std::string{c};
    if (glob((fs::path(literal) / given).c_str(), GLOB_NOSORT, nullptr, &found) == 0)
      paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
  }
  std::ranges::sort(
      paths, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return paths.empty() ? std::vector{path} : paths;
}

bool lies_within(const std::string& path, const std::string& folder) {
  const fs::path relative = fs::weakly_canonical(fs::absolute(path))
                                .lexically_relative(fs::canonical(fs::path(folder) / "."));
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace graphfeed
