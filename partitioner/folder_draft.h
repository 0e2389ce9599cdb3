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

// Renames a partition's file or array to the same one in partition `part`.
std::string in_partition(const std::string& name, uint32_t part);

// A version of a partition folder while it is being written: its manifests, and the files it adds.
class FolderDraft {
 public:
  // `parts` has the arrays that each partition inherits from the previous version.
  FolderDraft(StagedFolder& folder, Workspace& workspace, Manifest manifest,
              std::vector<Contents> parts)
      : workspace(workspace),
        manifest(std::move(manifest)),
        parts(std::move(parts)),
        folder_(folder) {}

  Contents& contents_of(const std::string& array);
  void forget(const std::string& array) { contents_of(array).arrays.erase(array); }

  // Reserves space for the array's next piece in one of this version's files.
  Piece allot(const std::string& array, uint64_t bytes);
  void write(const std::string& file, uint64_t offset, std::span<const std::byte> bytes);
  void write_text(const std::string& file, const std::string& text);

  // Writes the manifests, and hands every file to the staged folder.
  void finish();
  // Replaces finish() for a draft of one partition, whose folder will be renamed to that of `part`.
  void finish_as_partition(uint32_t part);

  Workspace& workspace;
  Manifest manifest;
  std::vector<Contents> parts;
  // ArrayWriters lock this, so they may run on several threads. Only the thread that made the draft
  // reports progress.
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
