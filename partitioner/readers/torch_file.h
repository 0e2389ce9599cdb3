#pragma once

#include "graphfeed/partitioner/readers/pickle.h"
#include "graphfeed/partitioner/readers/zip_archive.h"

namespace graphfeed {

// What torch.save writes: a ZIP file of a pickle and the arrays that it refers to. Errors do not
// name it.
class TorchFile {
 public:
  TorchFile(const std::string& path, Workspace& workspace);

  const PickleValue& root() const { return pickle_.root(); }

  static bool is_tensor(const PickleValue& value);
  // Of a flat tensor of integers, or a flat NumPy array of int64.
  Rows integers(const PickleValue& tensor) const;

 private:
  std::string read_member(const std::string& name) const;

  Workspace& workspace_;
  ZipArchive archive_;
  std::string folder_;  // Which all members are in.
  Pickle pickle_;
};

}  // namespace graphfeed
