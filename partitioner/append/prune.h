#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partitioner/workspace.h"

// Lists a partition folder's versions, and removes old ones to free disk space. A host's copy of
// the folder may have only some of the partitions.
namespace graphfeed {

struct VersionInfo {
  uint64_t version = 0;
  std::string graph_id;
  uint64_t nodes = 0;
  uint64_t edges = 0;
  std::chrono::sys_seconds written;
  uint64_t bytes = 0;      // The size of all files that the version needs.
  uint64_t own_bytes = 0;  // The size of those that no later version needs.
  bool in_use = false;
};

// Returns the oldest first.
std::vector<VersionInfo> describe_versions(const std::string& folder);

struct Pruning {
  std::vector<uint64_t> removed;
  std::vector<uint64_t> in_use;  // Versions that were kept because they are in use.
  uint64_t freed_bytes = 0;
};

// Removes all but the newest `keep` versions, except those in use. Blocks until any other writer
// has finished.
Pruning prune_versions(const std::string& folder, int64_t keep, Workspace& workspace);

// Removes any files that a killed writer left for versions after `newest`. The caller must hold the
// WriterLock.
void remove_unfinished_version(const std::string& folder, const Manifest& newest);

}  // namespace graphfeed
