#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/rows/row_cache.h"
#include "graphfeed/server/storage/residency_keeper.h"
#include "graphfeed/shm/batch_schema.h"

namespace graphfeed {

struct FilledCache {
  uint64_t number = 0;  // From 1.
  v1::RowCacheLayout layout;
  UniqueFd file;
  std::shared_ptr<const RowCache> rows;
};

// Makes the one cache that a server and its samplers share, for the node features of all its open
// loaders. Thread-safe.
class CacheKeeper {
 public:
  // A loader's features count for as long as it keeps this.
  using Need = std::shared_ptr<const BatchSchema::FeatureLists>;

  // `budget` is for other servers' rows. `on_change` runs on any thread.
  CacheKeeper(RowStore& store, const ResidencyKeeper& residency, uint64_t budget,
              std::function<void()> on_change)
      : store_(store), residency_(residency), budget_(budget), on_change_(std::move(on_change)) {}

  // If the cache lacks one of the features, it is made anew, which blocks on other servers. Open
  // loaders go without it meanwhile, so that there are never two.
  Need provide_for(const Cluster& cluster, BatchSchema::FeatureLists features,
                   uint64_t batch_nodes);

  // May be null.
  std::shared_ptr<const FilledCache> current() const {
    const std::lock_guard lock(current_mutex_);
    return current_;
  }

 private:
  void publish(std::shared_ptr<const FilledCache> cache);
  // For looking ahead at rows on disk.
  uint64_t disk_share(const BatchSchema::FeatureLists& features) const;

  RowStore& store_;
  const ResidencyKeeper& residency_;
  const uint64_t budget_;
  const std::function<void()> on_change_;

  std::mutex filling_mutex_;
  std::list<Need::weak_type> needs_;
  BatchSchema::FeatureLists features_;  // That it was made for. Sorted.
  bool is_for_disk_ = false;
  uint64_t for_peers_ = 0;  // Of the budget, for looking ahead.
  uint64_t made_ = 0;

  mutable std::mutex current_mutex_;
  std::shared_ptr<const FilledCache> current_;
};

}  // namespace graphfeed
