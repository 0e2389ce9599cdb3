#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graphfeed/partitioner/workspace.h"

struct zip;  // NOLINT(*-identifier-naming)

namespace graphfeed {

// A ZIP file, such as NumPy's .npz or PyTorch's .pt. Errors do not name the file.
class ZipArchive {
 public:
  explicit ZipArchive(const std::string& path);

  const std::vector<std::string>& names() const { return names_; }
  bool has(const std::string& name) const;

  // Unpacks a member to a scratch file, and checks its CRC. Member names are never used as paths.
  std::shared_ptr<const DiskFile> extract(const std::string& name, Workspace& workspace) const;

 private:
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<std::string> names_;
};

}  // namespace graphfeed
