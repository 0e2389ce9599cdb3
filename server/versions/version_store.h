#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "graphfeed/partition_book/fetched_folder.h"
#include "graphfeed/server/versions/served_version.h"

namespace graphfeed {

// The versions that a server has open. One is opened when a request first names it, and closed once
// nothing uses it, unless it is the latest: the highest that has been named. Thread-safe.
class VersionStore {
 public:
  using Clock = std::chrono::steady_clock;
  using Version = std::shared_ptr<ServedVersion>;

  // Opens the newest. `on_change` runs on any thread, when a version closes or gets another cache.
  VersionStore(const ServerOptions& options, std::string server_id, MemoryBudget& budget,
               std::function<void()> on_change);

  // Call it before the event loop runs.
  void set_peers(const std::vector<std::string>& addresses);

  Version latest() const;
  // Whether the ID is of this run of the partitioner.
  bool is_ours(const std::string& partitioning_id) const;
  // Both throw if the folder lacks the version. An ID that names none gives the latest.
  Version find(const std::string& partitioning_id);
  Version find(uint64_t number);

  // The versions that can be opened, rising. `warnings` gets why any newer one cannot.
  std::vector<uint64_t> list_whole(std::vector<std::string>& warnings);
  std::vector<Version> list_open() const;

  uint64_t closings() const { return closings_; }

  // Of views and caches. Unless `memory_is_short`, only what has long gone unused.
  void free_unused_memory(bool memory_is_short) const;
  // Closes those that have had no use for so long. Returns the IDs of the earlier versions in use.
  std::vector<std::string> close_idle(Clock::duration patience);

 private:
  struct Entry {
    Version version;
    Clock::time_point last_used;
  };

  Version look_up(uint64_t number);
  Version open(std::optional<uint64_t> number);

  const ServerOptions options_;
  const std::optional<std::vector<uint32_t>> held_;
  const std::unique_ptr<FetchedFolder> fetched_;  // Null unless the folder was given as a URL.
  const std::string folder_;
  const std::string server_id_;
  MemoryBudget& budget_;
  const std::function<void()> on_change_;
  std::string partitioning_;
  std::atomic<uint64_t> closings_ = 0;

  std::mutex opening_mutex_;  // Taken first. It guards the next two.
  std::vector<std::string> peers_;
  std::map<uint64_t, std::weak_ptr<const GuardedBook>> books_;  // Tables keep these longer.

  mutable std::mutex mutex_;
  std::map<uint64_t, Entry> entries_;
  std::atomic<uint64_t> latest_ = 0;  // Changes with `mutex_`.
};

}  // namespace graphfeed
