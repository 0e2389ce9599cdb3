#pragma once

#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <thread>

#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partitioner/staged_folder.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// The name that a partition's file or array has in another partition.
std::string in_partition(const std::string& name, uint32_t part);

// A version of a partition folder in the making: its manifests, and the files that it adds.
class FolderDraft {
 public:
  // `parts` has what each partition takes over from the version before.
  FolderDraft(StagedFolder& folder, Workspace& workspace, Manifest manifest,
              std::vector<Contents> parts)
      : workspace(workspace),
        manifest(std::move(manifest)),
        parts(std::move(parts)),
        folder_(folder) {}

  Contents& contents_of(const std::string& array);
  void forget(const std::string& array) { contents_of(array).arrays.erase(array); }

  // A place in a new file for the array's next piece.
  Piece allot(const std::string& array, uint64_t bytes);
  void write(const std::string& file, uint64_t offset, std::span<const std::byte> bytes);
  void write_text(const std::string& file, const std::string& text);

  // Hands every file to the staged folder, with the manifests.
  void finish();
  // In place of that, for a draft of one partition whose folder is to be renamed.
  void finish_as_partition(uint32_t part);

  Workspace& workspace;
  Manifest manifest;
  std::vector<Contents> parts;
  // Array writers take it, and so may be on several threads. Only the first one reports progress.
  std::mutex mutex;
  const std::thread::id first_thread = std::this_thread::get_id();

 private:
  const StagedFile& open(const std::string& file);
  void hand_over();

  StagedFolder& folder_;
  std::map<std::string, StagedFile> open_;
  std::set<std::string> parked_;
};

}  // namespace graphfeed
