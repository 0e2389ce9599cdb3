#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "graphfeed/sampler/rows/disk/disk_rows.h"
#include "graphfeed/sampler/rows/disk/residency.h"

namespace graphfeed {

class RowCache;

// The places where a server or sampler finds rows on its host: mapped memory, the cache and the
// disk. RowGather reads from them. Thread-safe, except for attach().
class RowStore {
 public:
  // A server also reads arrays from end to end, to make views and to list seeds.
  enum class User { kServer, kSampler };

  RowStore(const PartitionBook& book, User user) : book_(book), user_(user), disk_(book) {}

  const PartitionBook& book() const { return book_; }
  const DiskRows& disk() const { return disk_; }

  void attach(const UniqueFd& residency_file) { residency_.emplace(book_, residency_file); }
  // Null while everything is in memory. If memory pressure has changed, this also updates the
  // kernel's read-ahead for the mapped files.
  const Residency* residency() const;

  // May be null.
  std::shared_ptr<const RowCache> cache() const {
    const std::lock_guard lock(mutex_);
    return cache_;
  }
  void set_cache(std::shared_ptr<const RowCache> cache) {
    const std::lock_guard lock(mutex_);
    cache_.swap(cache);
  }

 private:
  enum class Room { kForAll, kForEdges, kShort };

  void advise(Room room) const;

  const PartitionBook& book_;
  const User user_;
  const DiskRows disk_;
  std::optional<Residency> residency_;
  mutable std::mutex mutex_;
  mutable std::atomic<Room> advised_ = Room::kForAll;
  std::shared_ptr<const RowCache> cache_;
};

}  // namespace graphfeed
