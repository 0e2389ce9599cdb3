#pragma once

#include <memory>
#include <mutex>

#include "graphfeed/proto/control.pb.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/shm/batch_schema.h"

namespace graphfeed {

struct FilledCache {
  BatchSchema::FeatureLists features;  // Sorted.
  v1::RowCacheLayout layout;
  UniqueFd file;  // Empty if no row fits.
};

// Fills the one cache of remote rows that a server's samplers share. Thread-safe.
class CacheKeeper {
 public:
  explicit CacheKeeper(uint64_t budget) : budget_(budget) {}

  // The cache for a loader of these features, or null. While a loader holds the last one, that
  // stays, whatever its features. Blocks on other servers while a new one is filled.
  std::shared_ptr<const FilledCache> cache_for(const Cluster& cluster,
                                               BatchSchema::FeatureLists features);

 private:
  const uint64_t budget_;
  std::mutex mutex_;
  std::shared_ptr<const FilledCache> cache_;
};

}  // namespace graphfeed
