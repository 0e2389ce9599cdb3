#include "graphfeed/sampler/kernels/edge_view.h"

namespace graphfeed {

EdgeShard stored_shard(const PartitionBook& book, Adjacency adjacency, uint32_t part) {
  const Column& sources = book.column(adjacency.neighbors());
  const EdgeLists& lists = book.lists(adjacency, part);
  return {.offsets = lists.offsets.data(),
          .sources = sources.shards[part],
          .size = sources.ranges->size(part),
          .first_edge = sources.ranges->start(part),
          .listed = lists.nodes.shape().is_full() ? nullptr : &lists.nodes,
          .stored = adjacency};
}

EdgeView::EdgeView(const PartitionBook& book, const UniqueFd& file)
    : book_(&book), node_times_(book.schema().node_types.size()) {
  if (file) memory_ = Mapping::shared(file, 0, size_of_file(file));
  const auto point = [&]<typename T>(const T*& array, uint64_t place) {
    if (place != 0) array = reinterpret_cast<const T*>(memory_.data() + place);
  };
  for (uint32_t type = 0; file && type < node_times_.size(); ++type) {
    point(node_times_[type],
          reinterpret_cast<const uint64_t*>(memory_.data() + node_times_table(book))[type]);
  }
  shards_.resize(2 * book.schema().relations.size());
  for (uint32_t number = 0; number < shards_.size(); ++number) {
    const Adjacency adjacency = Adjacency::from_number(number);
    std::vector<EdgeShard>& shards = shards_[number];
    const auto* all =
        file ? &memory_.values<ShardPlaces>()[place_of_shard(book, adjacency, 0)] : nullptr;
    if (adjacency.is_out && (!all || all->stored == 0)) continue;
    const Adjacency stored = adjacency.is_out ? Adjacency::from_number(all->stored - 1) : adjacency;
    shards.resize(book.manifest().partition_count);
    for (const uint32_t part : book.held()) {
      EdgeShard& shard = shards[part] = stored_shard(book, stored, part);
      if (!all) continue;
      const ShardPlaces& places = all[part];
      shard.size = places.size;
      point(shard.offsets, places.offsets);
      point(shard.sources, places.sources);
      point(shard.edges, places.edges);
      point(shard.times, places.times);
      point(shard.weight_sums, places.weight_sums);
      point(shard.fingerprints, places.fingerprints);
      point(shard.source_times, places.source_times);
    }
  }
}

}  // namespace graphfeed
