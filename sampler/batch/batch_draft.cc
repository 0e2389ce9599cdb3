#include "graphfeed/sampler/batch/batch_draft.h"

#include <algorithm>

#include "graphfeed/sampler/kernels/edge_paging.h"
#include "graphfeed/sampler/rows/hot_nodes.h"

namespace graphfeed {
namespace {

template <typename Index>
void write_destinations(const Picks<Index>& picks, int64_t first, int64_t* out) {
  const std::span<const uint32_t> counts = picks.counts;
  for (size_t i = 0; i < counts.size(); ++i) {
    const int64_t position = first + picks.position_of(i);
    for (const int64_t* end = out + counts[i]; out < end; ++out) stream_store(out, position);
  }
}

}  // namespace

template <typename Index>
BatchDraft<Index>::BatchDraft(const Cluster& cluster)
    : book(cluster.book()),
      drawn(book.schema().relations.size()),
      cluster_(cluster),
      hop_sampler_(cluster),
      excluded_(2 * drawn.size()),
      counts_(book.schema().node_types.size()),
      node_times_(counts_.size()),
      hop_edges_(drawn.size()) {
  for (const NodeTypeSchema& type : book.schema().node_types) nodes.emplace_back(type.count);
}

template <typename Index>
void BatchDraft<Index>::start(const LoaderPlan& plan, const EdgeView& view, const BatchSeeds& seeds,
                              BatchWriter& writer) {
  // An earlier draft's streamed stores must not land on top of this one's.
  stream_fence();
  plan_ = &plan;
  view_ = &view;
  seeds_ = &seeds;
  writer_ = &writer;
  writer.restart();
  for (BatchNodes<Index>& type : nodes) type.start_batch(plan.per_seed());
  for (auto& edges : excluded_) edges.clear();
  for (auto& counts : counts_) counts.clear();
  for (auto& times : node_times_) times.clear();
  seed_times.clear();
  pending_.clear();
}

template <typename Index>
void BatchDraft<Index>::write_user_ids(TensorKey key, std::span<const Index> indexes) {
  const UserId* user_ids = book.ids(key.owner).user_ids().data();
  if (cluster_.has_edges_on_disk()) page_in_ids(book.ids(key.owner).user_ids(), indexes);
  int64_t* out = add(key, indexes.size());
  for (size_t i = 0; i < indexes.size(); ++i) {
    if (i + kPrefetchDistance < indexes.size()) prefetch(user_ids + indexes[i + kPrefetchDistance]);
    stream_store(out + i, user_ids[indexes[i]]);
  }
}

template <typename Index>
void BatchDraft<Index>::select_features(TensorKey key, RowGather::Rows rows) {
  for (const uint32_t feature : (plan_->batch.*kind_of(key.role).features)[key.owner]) {
    key.feature = feature;
    pending_.push_back({key, rows});
  }
}

template <typename Index>
PickRule BatchDraft<Index>::pick_rule(uint32_t hop, Adjacency adjacency, int64_t fanout) const {
  const uint32_t source_type = book.manifest().neighbor_type(adjacency);
  const bool by_layer = plan_->options.strategy() == v1::LABOR;
  const uint64_t key = by_layer ? plan_->layer_key(seeds_->epoch, seeds_->step, hop, source_type)
                                : plan_->draw_key(seeds_->epoch, seeds_->step, hop, adjacency);

  return {
      adjacency,
      fanout,
      plan_->options.replace(),
      key,
      plan_->wants_edges(adjacency.relation),
      most_edges(),
      &plan_->options,
      by_layer ? plan_->layer_drift(seeds_->epoch, seeds_->step, hop, source_type) : LayerDrift{}};
}

template <typename Index>
Frontier<Index> BatchDraft<Index>::frontier(const PickRule& rule, uint64_t first, uint64_t end,
                                            std::span<const uint64_t> tags) {
  const uint32_t type = book.manifest().listed_type(rule.adjacency);
  Frontier<Index> frontier{rule};
  if (rule.fanout != 0) {
    frontier.nodes = nodes[type].nodes().subspan(first, end - first);
    if (!tags.empty()) frontier.tags = tags.subspan(first, end - first);
  }
  if (rule.fanout != 0 && plan_->timed()) {
    for (const uint32_t seed : nodes[type].seeds().subspan(node_times_[type].size()))
      node_times_[type].push_back(seed_times[seed]);
    frontier.times = std::span(node_times_[type]).subspan(first, end - first);
  }
  // Unless each seed has a separate subgraph, the ends of the batch's links are all among the nodes
  // that the seeds added.
  const size_t reach = plan_->per_seed() ? frontier.nodes.size()
                                         : std::max<uint64_t>(counts_[type][0], first) - first;
  excluded(rule.adjacency).apply(frontier, std::min(reach, frontier.nodes.size()));
  return frontier;
}

template <typename Index>
std::vector<const Picks<Index>*> BatchDraft<Index>::pick(std::span<const Frontier<Index>> frontiers,
                                                         uint64_t most_edges_in_all) {
  std::vector<const Picks<Index>*> all;
  for (const Picks<Index>& picks :
       hop_sampler_.sample(*view_, plan_->view, frontiers, cost, most_edges_in_all)) {
    const PickRule& rule = frontiers[all.size()].rule;
    const Picks<Index>* restored = excluded(rule.adjacency).restore(picks, rule.max_edges);
    all.push_back(restored ? restored : &picks);
  }
  return all;
}

template <typename Index>
std::span<const uint32_t> BatchDraft<Index>::seeds_of_picks(uint32_t type, uint64_t first,
                                                            const Picks<Index>& picks) {
  if (!plan_->per_seed()) return {};
  edge_seeds_.resize(picks.sources.size());
  const uint32_t* seed = nodes[type].seeds().data() + first;
  uint32_t* out = edge_seeds_.data();
  for (size_t i = 0; i < picks.counts.size(); ++i)
    out = std::fill_n(out, picks.counts[i], seed[picks.position_of(i)]);
  return edge_seeds_;
}

template <typename Index>
void BatchDraft<Index>::add_picked_nodes(uint32_t type, uint32_t picked_type, int64_t first,
                                         const Picks<Index>& picks, int64_t* ends) {
  if (picks.sources.empty()) return;
  nodes[picked_type].add(picks.sources, seeds_of_picks(type, first, picks), ends);
  write_destinations(picks, first, ends + picks.sources.size());
}

template <typename Index>
void BatchDraft<Index>::add_edges(uint32_t hop, uint32_t relation, int64_t first,
                                  const Picks<Index>& picks) {
  const RelationSchema& schema = book.schema().relations[relation];
  const uint64_t entries = 2 * picks.sources.size();
  int64_t* edge_index = add({TensorRole::kEdgeIndex, relation, hop}, entries);
  add_picked_nodes(schema.destination_type, schema.source_type, first, picks, edge_index);
  finish_edges(hop, relation, {edge_index, entries},
               [&](Scratch<EdgeIndex>& kept) { kept = picks.edges; });
}

template <typename Index>
void BatchDraft<Index>::add_edges(uint32_t hop, uint32_t relation,
                                  std::span<const DrawnEdge> edges) {
  int64_t* edge_index = add({TensorRole::kEdgeIndex, relation, hop}, 2 * edges.size());
  int64_t* out = edge_index;
  for (const DrawnEdge& edge : edges) stream_store(out++, edge.source);
  for (const DrawnEdge& edge : edges) stream_store(out++, edge.destination);
  finish_edges(hop, relation, {edge_index, out}, [&](Scratch<EdgeIndex>& kept) {
    kept.resize(edges.size());
    std::ranges::transform(edges, kept.begin(), &DrawnEdge::index);
  });
}

template <typename Index>
void BatchDraft<Index>::add_edges(uint32_t hop, uint32_t relation, EdgeRuns& edges) {
  int64_t* edge_index = add({TensorRole::kEdgeIndex, relation, hop}, 2 * edges.sources.size());
  int64_t* out = edge_index;
  for (const BatchPosition source : edges.sources) stream_store(out++, source);
  for (const auto [destination, size] : edges.runs) {
    for (uint32_t i = 0; i < size; ++i) stream_store(out++, destination);
  }
  finish_edges(hop, relation, {edge_index, out},
               [&](Scratch<EdgeIndex>& kept) { kept.swap(edges.indexes); });
}

template <typename Index>
template <typename Fill>
void BatchDraft<Index>::finish_edges(uint32_t hop, uint32_t relation,
                                     std::span<const int64_t> edge_index, Fill fill) {
  const uint64_t edges = edge_index.size() / 2;
  hop_edges_[relation] = {edge_index.first(edges), edge_index.last(edges)};
  if (!plan_->wants_edges(relation)) return;

  // Keep the indexes: rows are gathered after the last hop, when the picks have been overwritten.
  Scratch<EdgeIndex>& indexes = kept_edges_[{hop, relation}];
  fill(indexes);
  const std::span<const EdgeIndex> kept = indexes;
  if (plan_->batch.edge_ids) pending_.push_back({{TensorRole::kEdgeIds, relation, hop}, kept});
  select_features({TensorRole::kEdgeFeature, relation, hop}, kept);
}

template <typename Index>
void BatchDraft<Index>::end_hop() {
  for (uint32_t type = 0; type < nodes.size(); ++type)
    counts_[type].push_back(std::ssize(nodes[type].nodes()));
  if (plan_->batch.compressed && counts_[0].size() > 1) compress_hop(counts_[0].size() - 2);
}

template <typename Index>
void BatchDraft<Index>::compress_hop(uint32_t hop) {
  for (uint32_t relation = 0; relation < hop_edges_.size(); ++relation) {
    const RelationSchema& ends = book.schema().relations[relation];
    const EdgeCompressor::Edges& edges = hop_edges_[relation];
    const auto offsets = [&](TensorRole role, uint64_t node_count) {
      return std::span(add({role, relation, hop}, node_count + 1), node_count + 1);
    };
    EdgeCompressor::by_destination(
        edges, offsets(TensorRole::kCscOffsets, counts_[ends.destination_type][hop]));
    const auto by_source = offsets(TensorRole::kCsrOffsets, counts_[ends.source_type][hop + 1]);
    compressor_.by_source(edges, by_source,
                          add({TensorRole::kCsrEdges, relation, hop}, 2 * edges.sources.size()));
  }
}

template <typename Index>
uint64_t BatchDraft<Index>::end_expansion() {
  for (uint32_t type = 0; type < nodes.size(); ++type) {
    write({TensorRole::kNodeCounts, type}, counts_[type]);
    write_user_ids({TensorRole::kNodeIds, type}, nodes[type].nodes());
    if (plan_->per_seed()) write({TensorRole::kNodeSeeds, type}, nodes[type].seeds());
    select_features({TensorRole::kFeature, type}, nodes[type].nodes());
  }
  std::vector<uint64_t> sizes;
  sizes.reserve(pending_.size());
  // Count decoded sizes, so that whether a batch is too large does not depend on where quantized
  // rows are decoded.
  for (const PendingRows& tensor : pending_)
    sizes.push_back(
        saturating_multiply(tensor.size(), book.column(tensor.column()).delivered_row_bytes()));
  return writer_->size_with(sizes);
}

template <typename Index>
void BatchDraft<Index>::leave_out_hot_rows(uint32_t type, uint64_t hot_count) {
  const std::span<const Index> all = nodes[type].nodes();
  Scratch<Index>& others = uncached_nodes_[type];
  others.resize(all.size());
  int64_t* places = add({TensorRole::kRowPlaces, type}, all.size());
  others.resize(HotNodes(book.node_ranges(type), hot_count).split(all, places, others.data()));
  for (auto& [key, rows] : pending_) {
    if (key.role == TensorRole::kFeature && key.owner == type)
      rows = std::span<const Index>(others);
  }
}

template <typename Index>
std::span<const PendingRows> BatchDraft<Index>::list_pending_rows() {
  // Cached rows are removed last, so that a device cache affects neither the size check nor
  // thinning.
  for (uint32_t type = 0; type < nodes.size(); ++type) {
    if (const uint64_t hot = plan_->batch.cached_rows_of(type)) leave_out_hot_rows(type, hot);
  }
  return pending_;
}

template class BatchDraft<uint32_t>;
template class BatchDraft<uint64_t>;

}  // namespace graphfeed
