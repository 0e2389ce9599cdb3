#pragma once

#include <string>

#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// Keeps other commands from changing a partition folder. Readers are not blocked.
class WriterLock {
 public:
  // Blocks, with a note, while another command holds the lock. Throws after 12 hours.
  WriterLock(const std::string& folder, Workspace& workspace);

 private:
  UniqueFd file_;    // Needed because network file systems lock only files.
  UniqueFd folder_;  // Needed because partitioning, which replaces every file, locks the folder.
};

}  // namespace graphfeed
