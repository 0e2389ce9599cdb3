#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partitioner/workspace.h"

// What a folder's versions take, and freeing it. A host's copy may have only some partitions.
namespace graphfeed {

struct VersionInfo {
  uint64_t version = 0;
  std::string graph_id;
  uint64_t nodes = 0;
  uint64_t edges = 0;
  std::chrono::sys_seconds written;
  uint64_t bytes = 0;      // Of all the files that it needs,
  uint64_t own_bytes = 0;  // and of those that no later version does.
  bool in_use = false;
};

// The oldest first.
std::vector<VersionInfo> describe_versions(const std::string& folder);

struct Pruning {
  std::vector<uint64_t> removed;
  std::vector<uint64_t> in_use;  // And so kept.
  uint64_t freed_bytes = 0;
};

// Removes all but the newest `keep` versions.
Pruning prune_versions(const std::string& folder, int64_t keep, Workspace& workspace);

// Whatever a killed writer has left of the version after `newest`. It needs the writer's lock.
void remove_unfinished_version(const std::string& folder, const Manifest& newest);

}  // namespace graphfeed
