#include "graphfeed/server/planning/cache_keeper.h"

#include <algorithm>

#include "graphfeed/sampler/rows/cache_choice.h"
#include "graphfeed/sampler/rows/row_cache.h"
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

FilledCache fill(const Cluster& cluster, BatchSchema::FeatureLists features, uint64_t budget) {
  const PartitionBook& book = cluster.book();
  const ChosenNodes chosen = choose_cached_nodes(book, features, budget);
  FilledCache cache{.layout = lay_out(book, features, chosen)};
  cache.features = std::move(features);
  if (cache.layout.columns().empty()) return cache;

  cache.file = create_shared_memory("graphfeed-cache", cache.layout.size());
  const Mapping memory = Mapping::shared(cache.file, 0, cache.layout.size());
  reserve_pages(cache.file, memory.data(), 0, memory.size());
  for (const auto& column : cache.layout.columns()) {
    const std::span nodes(chosen[column.node_type()]);
    write_directory(nodes, reinterpret_cast<CacheWord*>(memory.data() + column.directory()));
    const ColumnId id{ColumnKind::kNodeFeature, column.node_type(), column.feature()};
    RowGather::gather_in_pieces(cluster, id, nodes, memory.data() + column.rows(), true);
  }
  return cache;
}

}  // namespace

std::shared_ptr<const FilledCache> CacheKeeper::cache_for(const Cluster& cluster,
                                                          BatchSchema::FeatureLists features) {
  const bool no_features =
      std::ranges::all_of(features, [](const auto& list) { return list.empty(); });
  if (budget_ == 0 || no_features || cluster.book().holds_all()) return nullptr;
  for (auto& list : features) std::ranges::sort(list);

  const std::lock_guard lock(mutex_);
  if (cache_.use_count() == 1 && cache_->features != features) cache_.reset();
  if (!cache_) {
    cache_ = std::make_shared<FilledCache>(
        within("filling the cache", [&] { return fill(cluster, features, budget_); }));
  }
  // A loader that could not use it must not keep it from being replaced.
  const bool useful = std::ranges::any_of(cache_->layout.columns(), [&](const auto& column) {
    return std::ranges::binary_search(features[column.node_type()], column.feature());
  });
  return useful ? cache_ : nullptr;
}

}  // namespace graphfeed
