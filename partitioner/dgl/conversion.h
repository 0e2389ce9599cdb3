#pragma once

#include "graphfeed/partitioner/dgl/part_config.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed::dgl {

// An import of a DGL graph that is cached for reuse. A stamp file records the state of DGL's files
// that it was made from, and serves as the lock. The stamp is beside the partition folder, which
// may hold only its own files.
class Conversion {
 public:
  Conversion(std::string config_path, std::string folder);

  // Whether the folder was made from DGL's files as they are. Writes nothing.
  bool is_current() const;
  // Blocks while another process converts, and then converts unless the folder is current. Throws
  // rather than replace a partition folder that the stamp does not describe.
  void update(const WorkspaceOptions& options) const;

 private:
  std::string config_path_;
  std::string folder_;
  std::string stamp_path_;
};

}  // namespace graphfeed::dgl
