#pragma once

#include <string>
#include <vector>

namespace graphfeed::tables {

// The folders and URLs within which clients may have a server read and write files.
class FileRoots {
 public:
  // With no roots, any path is allowed. A folder that does not exist is created.
  explicit FileRoots(const std::vector<std::string>& roots = {});

  // Throws unless the path, with its symbolic links followed, lies within a root.
  void check(const std::string& path) const;

 private:
  std::vector<std::string> roots_;  // Resolved, and each with a slash at its end.
};

}  // namespace graphfeed::tables
