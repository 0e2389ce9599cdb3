#pragma once

#include "graphfeed/partitioner/readers/pickle.h"
#include "graphfeed/partitioner/readers/zip_archive.h"

namespace graphfeed {

// Reads a file that torch.save wrote: a ZIP file of a pickle and the arrays that it refers to.
// Errors do not name the file.
class TorchFile {
 public:
  TorchFile(const std::string& path, Workspace& workspace);

  const PickleValue& root() const { return pickle_.root(); }

  static bool is_tensor(const PickleValue& value);
  // Reads a flat tensor of integers, or a flat NumPy array of int64. Throws on anything else.
  Rows integers(const PickleValue& tensor) const;

 private:
  std::string read_member(const std::string& name) const;

  Workspace& workspace_;
  ZipArchive archive_;
  std::string folder_;  // The folder within the archive that holds all members.
  Pickle pickle_;
};

}  // namespace graphfeed
