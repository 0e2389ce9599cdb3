#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "graphfeed/partition_book/fetched_folder.h"
#include "graphfeed/server/versions/served_version.h"

namespace graphfeed {

// The versions that a server has open. A version is opened when a request first names it, and
// closed once nothing uses it. The latest, which is the highest that has been named, stays open.
// Thread-safe.
class VersionStore {
 public:
  using Clock = std::chrono::steady_clock;
  using Version = std::shared_ptr<ServedVersion>;

  // Opens the newest version. `on_change` runs, on any thread, when a version closes or its cache
  // changes.
  VersionStore(const ServerOptions& options, std::string server_id, MemoryBudget& budget,
               std::function<void()> on_change);

  // Call it before the event loop runs.
  void set_peers(const std::vector<std::string>& addresses);

  Version latest() const;
  // Whether the ID is of this run of the partitioner.
  bool is_ours(const std::string& partitioning_id) const;
  // Both open the version if necessary, and throw if the folder lacks it. An ID that names no
  // version gives the latest.
  Version find(const std::string& partitioning_id);
  Version find(uint64_t number);

  // The versions that can be opened, in ascending order. `warnings` says why newer ones cannot.
  std::vector<uint64_t> list_whole(std::vector<std::string>& warnings);
  std::vector<Version> list_open() const;

  uint64_t closings() const { return closings_; }

  // Frees unused views and caches. Unless `memory_is_short`, frees only long-unused views.
  void free_unused_memory(bool memory_is_short) const;
  // Closes versions that have been unused for `patience`. Returns the IDs of the versions in use,
  // except the folder's newest.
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

  std::mutex opening_mutex_;  // Lock it before `mutex_`. It guards the next two.
  std::vector<std::string> peers_;
  // Tables may keep a book open after its version has closed.
  std::map<uint64_t, std::weak_ptr<const GuardedBook>> books_;

  mutable std::mutex mutex_;
  std::map<uint64_t, Entry> entries_;
  std::atomic<uint64_t> latest_ = 0;  // Written only under `mutex_`.
};

}  // namespace graphfeed
