#include "graphfeed/sampler/kernels/edge_view.h"

namespace graphfeed {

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
  const uint32_t parts = book.manifest().partition_count;
  for (uint32_t relation = 0; relation < book.schema().relations.size(); ++relation) {
    const Column& sources = book.column({ColumnKind::kEdgeSource, relation});
    auto& shards = shards_.emplace_back(parts);
    for (const uint32_t part : book.held()) {
      EdgeShard& shard = shards[part];
      const EdgeLists& lists = book.lists({relation}, part);
      shard = {lists.offsets.data(), sources.shards[part], sources.ranges->size(part),
               sources.ranges->start(part)};
      if (!lists.nodes.shape().is_full()) shard.listed = &lists.nodes;
      if (!file) continue;
      const ShardPlaces& places = memory_.values<ShardPlaces>()[uint64_t{relation} * parts + part];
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
