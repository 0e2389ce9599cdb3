#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "graphfeed/common/memory_budget.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/rows/cache/row_cache.h"
#include "graphfeed/server/storage/residency_keeper.h"
#include "graphfeed/shm/batch_schema.h"

namespace graphfeed {

struct FilledCache {
  uint64_t number = 0;  // From 1.
  v1::RowCacheLayout layout;
  UniqueFd file;
  std::shared_ptr<const RowCache> rows;
  std::shared_ptr<MemoryBudget::Claim> memory;
};

// Builds the one row cache that a server and its samplers share, for the node features of all its
// open loaders. Thread-safe.
class CacheKeeper {
 public:
  struct Need {
    BatchSchema::FeatureLists features;
    std::optional<uint64_t> batch_nodes;  // Empty for a loader that cannot look ahead.
  };
  struct Provision {
    std::shared_ptr<const void> need;  // The need is registered until this is dropped.
    bool looks_ahead = false;
  };

  // `budget` is the bytes for other servers' rows. `on_change` may run on any thread.
  CacheKeeper(RowStore& store, const ResidencyKeeper& residency, uint64_t budget,
              MemoryBudget& memory, std::function<void()> on_change)
      : store_(store),
        residency_(residency),
        budget_(budget),
        memory_(memory),
        on_change_(std::move(on_change)) {}

  // Registers a loader's need. If the cache does not meet it, the cache is rebuilt, which blocks on
  // other servers. Open loaders run without a cache meanwhile, so that there are never two. If the
  // memory budget has no room, there is no cache.
  Provision provide_for(const Cluster& cluster, Need need);

  void free_if_unused();

  // May be null.
  std::shared_ptr<const FilledCache> current() const {
    const std::lock_guard lock(mutex_);
    return current_;
  }

 private:
  // What a cache is made for.
  struct Purpose {
    BatchSchema::FeatureLists features;  // Sorted.
    uint64_t disk_bytes = 0;             // This and the next are the look-ahead cache's size.
    uint64_t peer_bytes = 0;
  };

  Purpose purpose_of(const std::list<Need>& needs) const;
  uint64_t bytes_for_disk(const BatchSchema::FeatureLists& features, uint64_t batch_nodes) const;
  void forget(std::list<Need>::iterator need);
  // Call it with `mutex_` locked.
  void publish(Purpose purpose, std::shared_ptr<const FilledCache> cache);

  RowStore& store_;
  const ResidencyKeeper& residency_;
  const uint64_t budget_;
  MemoryBudget& memory_;
  const std::function<void()> on_change_;

  std::timed_mutex filling_mutex_;  // Lock it before `mutex_`.
  uint64_t made_ = 0;

  mutable std::mutex mutex_;
  std::list<Need> needs_;
  Purpose purpose_;
  std::shared_ptr<const FilledCache> current_;
};

}  // namespace graphfeed
