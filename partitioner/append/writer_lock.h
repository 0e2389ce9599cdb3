#pragma once

#include <string>

#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// Keeps other commands from changing a partition folder. Readers are not held up.
class WriterLock {
 public:
  // Waits for the command that has it, and says so.
  WriterLock(const std::string& folder, Workspace& workspace);

 private:
  UniqueFd file_;    // Network file systems lock only files,
  UniqueFd folder_;  // and partitioning, which replaces them all, locks the folder.
};

}  // namespace graphfeed
