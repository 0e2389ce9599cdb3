#include <algorithm>

#include "pyg_stores.h"

namespace graphfeed::python {
namespace {

// Maps one type's positions to PyG's rows. A batch lists a repeated seed once, whereas PyG wants a
// row for each time that it was given.
class PygRows {
 public:
  static constexpr int64_t kNone = -1;

  explicit PygRows(const PygNodes& nodes) : nodes_(std::get<0>(nodes)) {
    const auto& [_, distinct_seeds, seed_index] = nodes;
    if (!seed_index) return;
    const auto seeds = static_cast<int64_t>(seed_index->size());
    repeats_ = seeds - distinct_seeds;
    first_row_.assign(distinct_seeds, kNone);
    next_row_.resize(seeds);
    for (int64_t row = seeds - 1; row >= 0; --row) {
      const int64_t position = seed_index->data()[row];
      if (position < 0 || position >= distinct_seeds)
        refuse("seed_index has {}, which is not a seed's position in node_ids", position);
      next_row_[row] = std::exchange(first_row_[position], row);
    }
    if (std::ranges::count(first_row_, kNone) > 0) refuse("seed_index leaves out a seed");
  }

  int64_t nodes() const { return nodes_; }
  bool has_repeats() const { return repeats_ > 0; }
  // Always false unless some seed is repeated.
  bool is_seed(int64_t position) const {
    return static_cast<uint64_t>(position) < first_row_.size();
  }
  int64_t first_row(int64_t position) const {
    return is_seed(position) ? first_row_[position] : position + repeats_;
  }
  // The same seed's next row, or kNone.
  int64_t next_row(int64_t row) const { return next_row_[row]; }

 private:
  int64_t nodes_;
  int64_t repeats_ = 0;
  std::vector<int64_t> first_row_;
  std::vector<int64_t> next_row_;
};

// Concatenates a relation's hops into PyG's single edge list, one relation at a time.
class HopJoiner {
 public:
  HopJoiner(const client::BatchView& batch, const std::vector<PygNodes>& nodes, bool blocks)
      : batch_(batch),
        rows_(nodes.begin(), nodes.end()),
        expanded_at_(blocks ? nodes.size() : 0),
        hops_(batch.schema()->batch.hops) {
    for (size_t type = 0; type < expanded_at_.size(); ++type)
      expanded_at_[type].resize(rows_[type].nodes());
  }

  // Selects the relation, and the edges of it that the other methods return.
  void start(uint32_t relation) {
    relation_ = relation;
    total_ = 0;
    for (uint32_t hop = 0; hop < hops_.size(); ++hop) {
      HopEdges& edges = hops_[hop];
      const auto ends = batch_.view({TensorRole::kEdgeIndex, relation, hop}).values<int64_t>();
      edges.sources = ends.first(ends.size() / 2);
      edges.destinations = ends.subspan(ends.size() / 2);
      choose_runs(hop);
      edges.kept = 0;
      for (const Run& run : edges.runs) edges.kept += run.count;
      total_ += edges.kept;
    }
  }

  nb::list counts() const {
    nb::list counts;
    for (const HopEdges& edges : hops_) counts.append(edges.kept);
    return counts;
  }

  Array edge_index() const {
    const PygRows& source_rows = rows_.at(schema().source_type);
    const PygRows& destination_rows = rows_.at(schema().destination_type);
    auto [index, sources] = allocate_array<int64_t>(DType::kInt64, {2, total_});
    int64_t* destinations = sources + total_;
    for (const HopEdges& edges : hops_) {
      for (const Run& run : edges.runs) {
        sources = copy_rows(edges.sources.subspan(run.first, run.count), source_rows, sources);
        destinations = run.row != PygRows::kNone
                           ? std::fill_n(destinations, run.count, run.row)
                           : copy_rows(edges.destinations.subspan(run.first, run.count),
                                       destination_rows, destinations);
      }
    }
    return std::move(index);
  }

  // Concatenates the hops of a tensor that has a row for each edge.
  Array rows(TensorRole role, uint32_t feature = 0) const {
    const auto& [graph, contents] = *batch_.schema();
    TensorKey key{role, relation_, 0, feature};
    const uint64_t row_bytes = entry_bytes(graph, contents, key);
    auto [joined, next] = allocate_array<std::byte>(dtype_of(graph, contents, key),
                                                    shape_of(graph, contents, key, total_));
    for (; key.hop < hops_.size(); ++key.hop) {
      const HopEdges& edges = hops_[key.hop];
      if (edges.runs.empty()) continue;
      const Array part = batch_.view(key);
      require_of_batch(part.rows() == edges.sources.size(), "a tensor lacks a row for each edge");
      for (const Run& run : edges.runs)
        next = std::copy_n(part.data + run.first * row_bytes, run.count * row_bytes, next);
    }
    return std::move(joined);
  }

 private:
  // Consecutive edges that are kept.
  struct Run {
    int64_t first;
    int64_t count;
    // Their destination's row if it is a seed and its type has repeated seeds. Otherwise kNone.
    int64_t row;
  };

  struct HopEdges {
    std::span<const int64_t> sources;
    std::span<const int64_t> destinations;  // In rising order.
    std::vector<Run> runs;
    int64_t kept = 0;
  };

  static int64_t* copy_rows(std::span<const int64_t> positions, const PygRows& rows, int64_t* out) {
    if (!rows.has_repeats()) return std::ranges::copy(positions, out).out;
    for (const int64_t position : positions) *out++ = rows.first_row(position);
    return out;
  }

  const RelationSchema& schema() const { return batch_.schema()->graph.relations[relation_]; }

  void choose_runs(uint32_t hop) {
    const auto destinations = hops_[hop].destinations;
    std::vector<Run>& runs = hops_[hop].runs;
    const PygRows& rows = rows_.at(schema().destination_type);
    const int64_t count = std::ssize(destinations);
    runs.clear();

    int64_t first = 0;
    while (first < count && rows.is_seed(destinations[first])) {
      const int64_t seed = destinations[first];
      int64_t end = first + 1;
      while (end < count && destinations[end] == seed) ++end;
      if (is_first_neighbourhood(seed, hop)) {
        for (int64_t row = rows.first_row(seed); row != PygRows::kNone; row = rows.next_row(row))
          runs.push_back({first, end - first, row});
      }
      first = end;
    }
    std::ranges::sort(runs, {}, &Run::row);

    while (first < count) {
      int64_t end = expanded_at_.empty() ? count : first;
      while (end < count && is_first_neighbourhood(destinations[end], hop)) ++end;
      if (end > first) runs.push_back({first, end - first, PygRows::kNone});
      first = end + 1;
    }
  }

  // Blocks expand a node at every later hop too, and one edge list has room for one neighbourhood.
  bool is_first_neighbourhood(int64_t node, uint32_t hop) {
    if (expanded_at_.empty()) return true;
    std::vector<uint64_t>& marks = expanded_at_[schema().destination_type];
    if (static_cast<uint64_t>(node) >= marks.size())
      refuse("an edge ends at position {}, and node_ids has {} nodes", node, marks.size());
    const uint64_t first_mark = 1 + relation_ * hops_.size();
    if (marks[node] < first_mark) marks[node] = first_mark + hop;
    return marks[node] == first_mark + hop;
  }

  const client::BatchView& batch_;
  const std::vector<PygRows> rows_;
  // For blocks, by type and node: the latest relation with edges into the node, and the first hop
  // that has them, packed into one number. The number rises with the relation, so the array need
  // not be cleared between relations.
  std::vector<std::vector<uint64_t>> expanded_at_;
  std::vector<HopEdges> hops_;
  uint32_t relation_ = 0;
  int64_t total_ = 0;
};

// Interning a name lets a PyG store find the attribute by comparing addresses.
nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

}  // namespace

nb::tuple join_hops_for_pyg(const client::BatchView& batch, const std::vector<PygNodes>& nodes,
                            bool blocks, bool edge_ids) {
  const Schema& graph = batch.schema()->graph;
  const nb::object index_name = interned("edge_index");
  const nb::object counts_name = interned("num_sampled_edges");
  const nb::object ids_name = interned("e_id");
  const std::vector<TensorKey> loaded = batch.keys(TensorRole::kEdgeFeature);
  auto feature = loaded.begin();

  HopJoiner joiner(batch, nodes, blocks);
  nb::list stores;
  nb::list features;
  for (uint32_t relation = 0; relation < graph.relations.size(); ++relation) {
    joiner.start(relation);
    const nb::dict store;
    store[index_name] = to_tensor(joiner.edge_index());
    store[counts_name] = joiner.counts();
    if (edge_ids) store[ids_name] = to_tensor(joiner.rows(TensorRole::kEdgeIds));
    stores.append(store);

    const nb::dict by_name;
    for (; feature != loaded.end() && feature->owner == relation; ++feature) {
      if (feature->hop != 0) continue;
      by_name[nb::cast(feature_of(graph, *feature)->name)] =
          to_tensor(joiner.rows(feature->role, feature->feature));
    }
    features.append(by_name);
  }
  return nb::make_tuple(stores, features);
}

}  // namespace graphfeed::python
