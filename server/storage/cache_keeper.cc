#include "graphfeed/server/storage/cache_keeper.h"

#include <algorithm>

#include "graphfeed/sampler/rows/cache_choice.h"
#include "graphfeed/sampler/rows/row_gather.h"
#include "graphfeed/shm/shared_memory.h"

namespace graphfeed {
namespace {

using ChosenNodes = std::vector<std::vector<NodeIndex>>;

v1::RowCacheLayout lay_out(const PartitionBook& book, const BatchSchema::FeatureLists& features,
                           const ChosenNodes& chosen) {
  v1::RowCacheLayout layout;
  const auto allot = [&](uint64_t bytes) {
    const uint64_t start = layout.size();
    layout.set_size(round_up(start + bytes, kCacheLine));
    return start;
  };
  for (uint32_t type = 0; type < features.size(); ++type) {
    if (chosen[type].empty()) continue;
    const uint64_t directory = allot(cache_directory_bytes(book, type));
    for (const uint32_t feature : features[type]) {
      auto& column = *layout.add_columns();
      column.set_node_type(type);
      column.set_feature(feature);
      column.set_directory(directory);
      column.set_rows(allot(chosen[type].size() *
                            book.column({ColumnKind::kNodeFeature, type, feature}).row_bytes));
    }
  }
  return layout;
}

void write_directory(std::span<const NodeIndex> nodes, CacheWord* directory) {
  for (uint64_t position = nodes.size(); position-- > 0;) {
    CacheWord& word = directory[nodes[position] / 64];
    word = {word.members | uint64_t{1} << nodes[position] % 64, position};
  }
}

// Both lists are sorted. Returns whether any was new.
bool add_features(BatchSchema::FeatureLists& all, const BatchSchema::FeatureLists& more) {
  bool has_grown = false;
  all.resize(more.size());
  for (size_t type = 0; type < all.size(); ++type) {
    std::vector<uint32_t> both;
    std::ranges::set_union(all[type], more[type], std::back_inserter(both));
    has_grown |= both.size() > all[type].size();
    all[type] = std::move(both);
  }
  return has_grown;
}

FilledCache fill(const Cluster& cluster, const BatchSchema::FeatureLists& features, uint64_t budget,
                 uint64_t look_ahead) {
  const PartitionBook& book = cluster.book();
  const ChosenNodes chosen = book.holds_all() || budget == 0
                                 ? ChosenNodes(features.size())
                                 : choose_cached_nodes(book, features, budget);
  FilledCache cache{.layout = lay_out(book, features, chosen)};
  v1::RowCacheLayout& layout = cache.layout;
  layout.set_look_ahead(layout.size());
  const uint64_t row_bytes = mean_row_bytes(book, features);
  if (look_ahead >= LookAheadCache::least_bytes(row_bytes) + kCacheLine)
    layout.set_size(layout.size() + look_ahead / kCacheLine * kCacheLine);
  if (layout.size() == 0) return cache;

  cache.file = create_shared_memory("graphfeed-cache", layout.size());
  const Mapping memory = Mapping::shared(cache.file, 0, layout.size());
  reserve_pages(cache.file, memory.data(), 0, memory.size());
  for (const auto& column : layout.columns()) {
    const std::span nodes(chosen[column.node_type()]);
    write_directory(nodes, reinterpret_cast<CacheWord*>(memory.data() + column.directory()));
    const ColumnId id{ColumnKind::kNodeFeature, column.node_type(), column.feature()};
    RowGather::gather_in_pieces(cluster, id, nodes, memory.data() + column.rows(), true);
  }
  if (layout.look_ahead() < layout.size())
    LookAheadCache::format(memory.bytes().subspan(layout.look_ahead()), row_bytes);
  cache.rows = std::make_shared<RowCache>(cache.file, layout, book);
  return cache;
}

}  // namespace

uint64_t CacheKeeper::disk_share(const BatchSchema::FeatureLists& features) const {
  const PartitionBook& book = store_.book();
  uint64_t needed = 0;
  for (uint32_t type = 0; type < features.size(); ++type) {
    for (const uint32_t feature : features[type])
      needed += held_bytes(book, book.column({ColumnKind::kNodeFeature, type, feature}));
  }
  const uint64_t budget = residency_.feature_memory();
  const uint64_t resident = resident_within(budget, residency_.held().features);
  // The fewer rows are on disk, the fewer of them come twice.
  return needed <= resident ? 0 : std::min(budget - resident, (needed - resident) / 4);
}

void CacheKeeper::publish(std::shared_ptr<const FilledCache> cache) {
  store_.set_cache(cache ? cache->rows : nullptr);
  if (const std::lock_guard lock(current_mutex_); current_ != cache) current_.swap(cache);
  on_change_();
}

CacheKeeper::Need CacheKeeper::provide_for(const Cluster& cluster,
                                           BatchSchema::FeatureLists features,
                                           uint64_t batch_nodes) {
  if (std::ranges::all_of(features, [](const auto& list) { return list.empty(); })) return nullptr;
  for (auto& list : features) std::ranges::sort(list);
  const Need need = std::make_shared<const BatchSchema::FeatureLists>(features);

  const std::lock_guard lock(filling_mutex_);
  needs_.remove_if([&](const Need::weak_type& other) {
    const Need open = other.lock();
    if (open) add_features(features, *open);
    return !open;
  });
  const uint64_t for_disk = disk_share(features);
  const uint64_t for_peers = look_ahead_share(store_.book(), features, budget_, batch_nodes);
  BatchSchema::FeatureLists known = features_;
  const bool serves = needs_.empty() ? features_ == features && for_peers <= for_peers_
                                     : !add_features(known, features);
  needs_.push_back(need);
  if (serves && (is_for_disk_ || for_disk == 0)) return need;

  features_.clear();
  if (current()) publish(nullptr);
  FilledCache cache = within("filling the cache", [&] {
    return fill(cluster, features, budget_ - for_peers, for_disk + for_peers);
  });
  features_ = std::move(features);
  is_for_disk_ = for_disk > 0;
  for_peers_ = for_peers;
  cache.number = ++made_;
  if (cache.file) publish(std::make_shared<FilledCache>(std::move(cache)));
  return need;
}

}  // namespace graphfeed
