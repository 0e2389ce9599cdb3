#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graphfeed/common/os/file.h"
#include "graphfeed/partition_book/manifest.h"

namespace graphfeed {

// A local copy of a host's partitions from a partition folder in an object store. Copies are kept
// between runs, and the servers on one host share them.
class FetchedFolder {
 public:
  // Blocks until the newest version is downloaded: the partitions in `held`, or else all of them.
  FetchedFolder(std::string url, std::optional<std::vector<uint32_t>> held);

  const std::string& path() const { return path_; }

  // Downloads the missing files of the newest version, and verifies every array's checksum. Blocks.
  // Thread-safe.
  void update();

 private:
  void remove_other_runs(const std::string& prefix) const;
  std::string download(const std::string& name) const;
  void fetch_files(const Contents& contents);
  bool is_sound(const std::string& copy, uint64_t size, const std::vector<const Piece*>& pieces);

  std::string url_;
  std::optional<std::vector<uint32_t>> held_;
  std::string run_;  // The ID of the partitioner's run.
  std::string path_;
  UniqueFd in_use_;

  std::mutex mutex_;
  std::string fetched_;             // The ID of the version that was fetched last.
  std::set<std::string> verified_;  // Pieces, by file, offset and checksum.
};

}  // namespace graphfeed
