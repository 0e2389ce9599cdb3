#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graphfeed/common/os/file.h"
#include "graphfeed/partition_book/manifest.h"

namespace graphfeed {

// A host's copy of its share of a partition folder that is in an object store. Copies are kept
// between runs, and servers on one host share them.
class FetchedFolder {
 public:
  // All partitions, unless they are listed. It has the newest version when it returns.
  FetchedFolder(std::string url, std::optional<std::vector<uint32_t>> held);

  const std::string& path() const { return path_; }

  // Fetches what it lacks of the newest version, and compares every array's checksum. Thread-safe.
  void update();

 private:
  void remove_other_runs(const std::string& prefix) const;
  std::string download(const std::string& name) const;
  void fetch_files(const Contents& contents);
  bool is_sound(const std::string& copy, uint64_t size, const std::vector<const Piece*>& pieces);

  std::string url_;
  std::optional<std::vector<uint32_t>> held_;
  std::string run_;  // Of the partitioner.
  std::string path_;
  UniqueFd in_use_;

  std::mutex mutex_;
  std::string fetched_;             // The ID of the version that was fetched last.
  std::set<std::string> verified_;  // Pieces, by place and checksum.
};

}  // namespace graphfeed
