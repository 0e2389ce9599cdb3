#pragma once

#include <filesystem>
#include <string>

#include "graphfeed/common/text.h"

namespace graphfeed {

// An unused name. Whatever is made under it is removed with this object.
class TemporaryPath {
 public:
  TemporaryPath() = default;
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / ("graphfeed-test-" + random_hex());
};

}  // namespace graphfeed
