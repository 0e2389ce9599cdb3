#pragma once

#include "graphfeed/partition_book/truncation_guard.h"
#include "graphfeed/sampler/cluster/peer_directory.h"
#include "graphfeed/server/server_options.h"
#include "graphfeed/server/storage/cache_keeper.h"
#include "graphfeed/server/views/view_store.h"

namespace graphfeed {

// A server's state for one version of its graph. Code that reads the version holds a pointer to
// this.
struct ServedVersion {
  ServedVersion(std::shared_ptr<const GuardedBook> guarded, const ServerOptions& options,
                MemoryBudget& budget, std::function<void()> on_cache_change)
      : opened(std::move(guarded)),
        store(book, RowStore::User::kServer),
        residency(store, options.feature_memory, options.servers_here),
        held(Cluster::without_peers(book, &store)),
        views(book, budget),
        caches(store, residency, options.cache_memory, budget, std::move(on_cache_change)) {}

  const std::string& id() const { return book.manifest().partitioning_id; }

  const std::shared_ptr<const GuardedBook> opened;
  const PartitionBook& book = opened->book;
  RowStore store;
  ResidencyKeeper residency;
  const Cluster held;  // Just this server's partitions.
  ViewStore views;
  CacheKeeper caches;
  std::optional<PeerDirectory> peers;  // Set before the event loop runs.
};

}  // namespace graphfeed
