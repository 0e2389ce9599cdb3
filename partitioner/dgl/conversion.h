#pragma once

#include "graphfeed/partitioner/dgl/part_config.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed::dgl {

// An import that is kept for reuse. A partition folder may hold only its own files, so a stamp
// beside it says which state of DGL's files it came from. The stamp is also the lock.
class Conversion {
 public:
  Conversion(std::string config_path, std::string folder);

  // Writes nothing.
  bool is_current() const;
  // Waits for any other process that is converting, and then converts unless it is current.
  void update(const WorkspaceOptions& options) const;

 private:
  std::string config_path_;
  std::string folder_;
  std::string stamp_path_;
};

}  // namespace graphfeed::dgl
