#include "graphfeed/server/storage/cache_keeper.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "graphfeed/sampler/rows/cache/cache_choice.h"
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

// Merges `more` into `all`. Each type's lists are sorted. Returns whether any feature was added.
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

// Empty if the server's memory has no room for it.
std::optional<FilledCache> fill(const Cluster& cluster, const BatchSchema::FeatureLists& features,
                                uint64_t budget, uint64_t look_ahead, MemoryBudget& server_memory) {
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

  cache.memory = std::make_shared<MemoryBudget::Claim>(server_memory, "", MemoryUse::kCaches);
  try {
    cache.memory->grow_reclaiming(layout.size(), "the cache of rows");
  } catch (const Error& error) {
    spdlog::warn("going on without a cache: {}", error.what());
    return std::nullopt;
  }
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

uint64_t CacheKeeper::bytes_for_disk(const BatchSchema::FeatureLists& features,
                                     uint64_t batch_nodes) const {
  // Even at the greatest look-ahead depth, the kept rows are fewer than this many batches have.
  constexpr uint64_t kMostBatches = 8;
  // The limit if the user gave no budget. The kernel cannot reclaim this memory, and other programs
  // may be counting on it.
  constexpr uint64_t kMostUnasked = 1024 * kMiB;
  const PartitionBook& book = store_.book();
  uint64_t needed = 0;
  for (uint32_t type = 0; type < features.size(); ++type) {
    for (const uint32_t feature : features[type])
      needed += held_bytes(book, book.column({ColumnKind::kNodeFeature, type, feature}));
  }
  const uint64_t budget = residency_.feature_memory();
  const uint64_t resident = resident_within(budget, residency_.held().features);
  if (needed <= resident) return 0;
  // The fewer rows are on disk, the fewer of them are read twice.
  return std::min({budget - resident, (needed - resident) / 4,
                   saturating_multiply(batch_nodes, kMostBatches * mean_row_bytes(book, features)),
                   residency_.given_budget().value_or(kMostUnasked)});
}

CacheKeeper::Purpose CacheKeeper::purpose_of(const std::list<Need>& needs) const {
  Purpose purpose;
  uint64_t smallest_batch = UINT64_MAX;
  uint64_t all_batches = 0;
  for (const auto& [features, batch_nodes] : needs) {
    add_features(purpose.features, features);
    smallest_batch = std::min(smallest_batch, batch_nodes.value_or(UINT64_MAX));
    all_batches = saturating_add(all_batches, batch_nodes.value_or(0));
  }
  purpose.disk_bytes = bytes_for_disk(purpose.features, all_batches);
  purpose.peer_bytes = look_ahead_bytes(store_.book(), purpose.features, budget_, smallest_batch);
  return purpose;
}

void CacheKeeper::publish(Purpose purpose, std::shared_ptr<const FilledCache> cache) {
  purpose_ = std::move(purpose);
  if (current_ == cache) return;
  store_.set_cache(cache ? cache->rows : nullptr);
  current_ = std::move(cache);
  on_change_();
}

// Copies of other servers' rows take long to fetch, so a cache with any is kept for the next
// loader.
void CacheKeeper::forget(std::list<Need>::iterator need) {
  const std::lock_guard lock(mutex_);
  needs_.erase(need);
  if (needs_.empty() && current_ && current_->layout.columns().empty()) publish({}, nullptr);
}

void CacheKeeper::free_if_unused() {
  const std::lock_guard lock(mutex_);
  if (needs_.empty()) publish({}, nullptr);
}

CacheKeeper::Provision CacheKeeper::provide_for(const Cluster& cluster, Need need) {
  if (std::ranges::all_of(need.features, [](const auto& list) { return list.empty(); })) return {};
  for (auto& list : need.features) std::ranges::sort(list);

  Provision provision;
  std::unique_lock filling(filling_mutex_, std::defer_lock);
  while (!filling.try_lock_for(kInterruptPeriod)) check_still_wanted();
  std::unique_lock lock(mutex_);
  const auto listed = needs_.insert(needs_.end(), std::move(need));
  provision.need =
      std::shared_ptr<const void>(this, [this, listed](const void*) { forget(listed); });
  Purpose wanted = purpose_of(needs_);
  BatchSchema::FeatureLists known = purpose_.features;
  const bool has_features =
      needs_.size() == 1 ? known == wanted.features : !add_features(known, wanted.features);
  // `disk_bytes` follows the available memory, which always varies, so it must double to matter.
  if (!has_features || wanted.peer_bytes > purpose_.peer_bytes ||
      (wanted.disk_bytes > 0 && purpose_.disk_bytes <= wanted.disk_bytes / 2)) {
    publish({}, nullptr);
    lock.unlock();
    std::optional<FilledCache> cache = within("filling the cache", [&] {
      return fill(cluster, wanted.features, budget_ - wanted.peer_bytes,
                  wanted.disk_bytes + wanted.peer_bytes, memory_);
    });
    if (!cache) return provision;
    cache->number = ++made_;
    lock.lock();
    publish(std::move(wanted),
            cache->file ? std::make_shared<FilledCache>(std::move(*cache)) : nullptr);
  }
  provision.looks_ahead = current_ && current_->rows->look_ahead();
  return provision;
}

}  // namespace graphfeed
