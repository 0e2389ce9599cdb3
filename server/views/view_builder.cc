#include "graphfeed/server/views/view_builder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "graphfeed/common/error.h"
#include "graphfeed/sampler/batch/seed_times.h"
#include "graphfeed/sampler/batch/view_features.h"
#include "graphfeed/sampler/kernels/candidates.h"
#include "graphfeed/sampler/kernels/layer_draws.h"
#include "graphfeed/sampler/kernels/numbers.h"
#include "graphfeed/sampler/kernels/scratch.h"
#include "graphfeed/sampler/rows/lookups.h"
#include "graphfeed/server/views/followed_edges.h"
#include "graphfeed/server/views/out_edge_indexes.h"
#include "graphfeed/shm/shared_memory.h"

namespace graphfeed {
namespace {

constexpr uint64_t kLeastVisibleWeight = 1024;
constexpr uint64_t kListsBetweenChecks = 4096;

// One edge feature within one partition.
struct Numbers {
  explicit operator bool() const { return present; }
  const std::byte* at(uint64_t edge) const { return data + edge * bytes; }

  bool present = false;
  DType dtype = DType::kBool;
  uint64_t bytes = 0;
  const std::byte* data = nullptr;
  const FeatureSchema* feature = nullptr;  // Null if the values come from a forward relation.
  Mapping gathered;  // For out-edges, whose rows are stored with their destinations.
};

// Turns one relation's edges in one partition into a shard of the view.
template <typename Index>
class ShardBuilder {
 public:
  // `stored` is the stored list that has the edges of `adjacency`. With `with_edges`, the view
  // records each out-edge's index. An in-edge's index is always known.
  ShardBuilder(const Cluster& cluster, const ViewFeatures& features, Adjacency adjacency,
               Adjacency stored, uint32_t part, bool with_edges = false)
      : book_(&cluster.book()),
        adjacency_(adjacency),
        part_(part),
        stored_(stored_shard(*book_, stored, part)),
        source_type_(book_->manifest().neighbor_type(adjacency)),
        time_scale_(features.time_scale) {
    const ViewFeatures::Relation& own = features.relations[adjacency.relation];
    if (adjacency.is_out && (with_edges || own.mask || own.weight || own.time))
      out_edges_ = index_out_edges(cluster, adjacency.relation, stored, part);
    mask_ = numbers(cluster, own.mask);
    weights_ = numbers(cluster, own.weight);
    times_ = numbers(cluster, own.time);
  }

  uint32_t source_type() const { return source_type_; }

  // Takes the mask or the times from the forward relation, if this relation lacks them.
  void follow(const ViewFeatures::Relation& forward, const FollowedEdges& edges) {
    if (!mask_ && forward.mask)
      mask_ = {true, DType::kBool, 1, std::as_bytes(std::span(edges.visible)).data()};
    if (!times_ && forward.time)
      times_ = {true, DType::kInt64, sizeof(int64_t), std::as_bytes(std::span(edges.times)).data()};
  }

  // `allot(bytes)` returns an offset in the view. `source_times` is the offset of the source nodes'
  // times, or zero.
  template <typename Allot>
  void lay_out(Allot allot, uint64_t source_times, bool fingerprints) {
    places_ = {.size = count_visible(), .source_times = source_times};
    const bool timed = times_ || source_times != 0;
    if (timed || places_.size != stored_.size || !out_edges_.empty()) {
      places_.offsets = allot((list_count() + 1) * sizeof(uint64_t));
      places_.sources = allot(places_.size * sizeof(Index));
      places_.edges = allot(places_.size * sizeof(EdgeIndex));
    }
    if (timed) places_.times = allot(places_.size * sizeof(int64_t));
    if (weights_) places_.weight_sums = allot(places_.size * sizeof(uint64_t));
    if (fingerprints) places_.fingerprints = allot(places_.size * sizeof(uint32_t) + kCacheLine);
  }

  void fill(std::byte* memory) {
    memory_ = memory;
    reinterpret_cast<ShardPlaces*>(memory)[place_of_shard(*book_, adjacency_, part_)] = places_;
    if (places_.offsets == 0 && places_.weight_sums == 0 && places_.fingerprints == 0) return;
    uint64_t filled = 0;
    for (uint64_t list = 0; list < list_count(); ++list) {
      if (list % kListsBetweenChecks == 0) check_still_wanted();
      list_visible(list_at(*book_, stored_, part_, list));
      if (listed_.size() > places_.size - filled) fail_bad_offset(*book_, stored_.stored, part_);
      write_listed(filled);
      filled += listed_.size();
      if (auto* offsets = array<uint64_t>(places_.offsets)) offsets[list + 1] = filled;
    }
    if (filled != places_.size) fail_bad_offset(*book_, stored_.stored, part_);
  }

 private:
  struct TimedEdge {
    int64_t time;
    uint64_t edge;  // Within the partition.

    auto operator<=>(const TimedEdge&) const = default;
  };

  uint64_t list_count() const { return book_->lists(stored_.stored, part_).nodes.count(); }

  template <typename T>
  T* array(uint64_t place) const {
    return place == 0 ? nullptr : reinterpret_cast<T*>(memory_ + place);
  }

  Numbers numbers(const Cluster& cluster, std::optional<uint32_t> feature) const {
    if (!feature) return {};
    const ColumnId id{ColumnKind::kEdgeFeature, adjacency_.relation, *feature};
    const Column& column = book_->column(id);
    const FeatureSchema& stored = book_->schema().relations[id.owner].features[*feature];
    if (!adjacency_.is_out)
      return {true, stored.dtype, column.row_bytes, column.shards[part_], &stored};
    const Mapping rows = gather_rows(cluster, id, out_edges_);
    return {true, stored.dtype, column.row_bytes, rows.data(), &stored, rows};
  }

  std::string edge_label(uint64_t edge) const {
    const std::byte* id = book_->column(stored_.stored.edge_ids()).row(stored_.first_edge + edge);
    return std::format("{} {}", book_->schema().edge_noun(stored_.stored.relation),
                       read_integer(DType::kInt64, id));
  }

  double weight_of(uint64_t edge) const {
    const double weight = read_double(weights_.dtype, weights_.at(edge));
    if (!(weight >= 0) || std::isinf(weight))
      refuse("weight: {} has {} (valid: finite, and 0 or more)", edge_label(edge), weight);
    return weight;
  }

  Index source_of(uint64_t edge) const {
    const Index source = reinterpret_cast<const Index*>(stored_.sources)[edge];
    if (source >= book_->schema().node_types[source_type_].count)
      fail_bad_source(*book_, stored_.stored, source);
    return source;
  }

  int64_t time_of(uint64_t edge) const {
    if (const auto* source_times = array<int64_t>(places_.source_times))
      return source_times[source_of(edge)];
    if (!times_.feature) return read_integer(times_.dtype, times_.at(edge));
    const std::optional<int64_t> time = time_scale_->read(*times_.feature, times_.at(edge));
    if (!time) refuse("time: {} has NaN", edge_label(edge));
    return *time;
  }

  bool is_visible(uint64_t edge) const {
    return (!mask_ || *mask_.at(edge) != std::byte{0}) && (!weights_ || weight_of(edge) > 0);
  }

  uint64_t count_visible() const {
    if (!mask_ && !weights_) return stored_.size;
    uint64_t count = 0;
    for (uint64_t edge = 0; edge < stored_.size; ++edge) count += is_visible(edge);
    return count;
  }

  // Equal times keep the stored order: by the source's ID, and then by edge ID.
  void list_visible(const Candidates& all) {
    listed_.clear();
    for (uint64_t edge = all.first; edge < all.first + all.size; ++edge) {
      if (is_visible(edge)) listed_.push_back({places_.times != 0 ? time_of(edge) : 0, edge});
    }
    if (places_.times != 0) std::sort(listed_.begin(), listed_.end());
  }

  void write_listed(uint64_t first) const {
    const auto write = [&]<typename T>(T* out, auto value_of) {
      if (out) std::ranges::transform(listed_, out + first, value_of, &TimedEdge::edge);
    };
    const UserId* ids = book_->ids(source_type_).user_ids().data();
    write(array<Index>(places_.sources), [&](uint64_t edge) { return source_of(edge); });
    write(array<EdgeIndex>(places_.edges), [&](uint64_t edge) {
      return out_edges_.empty() ? stored_.first_edge + edge : out_edges_[edge];
    });
    write(array<uint32_t>(places_.fingerprints),
          [&](uint64_t edge) { return fingerprint_of(ids[source_of(edge)]); });
    if (auto* times = array<int64_t>(places_.times))
      std::ranges::transform(listed_, times + first, &TimedEdge::time);
    if (!weights_) return;

    // Integer sums are exact, so a draw that skips some edges never lands on one by rounding.
    double heaviest = 0;
    for (const TimedEdge& each : listed_) heaviest = std::max(heaviest, weight_of(each.edge));
    const double scale = std::ldexp(1, 63 - std::bit_width(listed_.size()));
    uint64_t* const sums = array<uint64_t>(places_.weight_sums) + first;
    uint64_t sum = 0;
    for (size_t i = 0; i < listed_.size(); ++i) {
      sums[i] = sum += std::max<uint64_t>(
          static_cast<uint64_t>(weight_of(listed_[i].edge) / heaviest * scale), 1);
    }
    // An early seed sees only the first edges, whose weights must not all have been rounded away.
    if (places_.times != 0 && listed_.size() > 1 && sums[1] < kLeastVisibleWeight) {
      refuse(
          "weight: {} has {} and a later edge into its node has {}, too wide a range to combine "
          "with time",
          edge_label(listed_[1].edge), weight_of(listed_[1].edge), heaviest);
    }
  }

  const PartitionBook* book_;
  Adjacency adjacency_;
  uint32_t part_;
  EdgeShard stored_;
  uint32_t source_type_;
  std::vector<EdgeIndex> out_edges_;
  std::optional<TimeScale> time_scale_;
  Numbers mask_;
  Numbers weights_;
  Numbers times_;
  ShardPlaces places_{};
  std::byte* memory_ = nullptr;
  std::vector<TimedEdge> listed_;
};

// Whether the out-edges can reuse the reverse's part of the view as it is.
bool shares_reverse(const v1::EdgeViewSpec::OutLists& out) {
  return out.has_reverse() && !out.with_edges();
}

// Validates `out`, since it may come from another server.
Adjacency stored_out_lists(const Schema& schema, const v1::EdgeViewSpec::OutLists& out) {
  if (std::max(out.relation(), out.reverse()) < schema.relations.size()) {
    const RelationSchema& relation = schema.relations[out.relation()];
    if (!out.has_reverse() && relation.out_edges) return {out.relation(), true};
    if (out.has_reverse() && (out.with_edges() ? relation.reverse == out.reverse()
                                               : relation.mirrors(schema.relations[out.reverse()])))
      return {out.reverse()};
  }
  refuse("relation number {} has no such out-edges", out.relation());
}

template <typename Index>
UniqueFd build(const Cluster& cluster, const v1::EdgeViewSpec& spec,
               const std::function<void(uint64_t)>& claim) {
  const PartitionBook& book = cluster.book();
  const Schema& schema = book.schema();
  const ViewFeatures features = find_view_features(schema, spec);
  uint64_t size = 0;
  const auto allot = [&](uint64_t bytes) {
    return std::exchange(size, round_up(size + bytes, kCacheLine));
  };
  allot(node_times_table(book) + schema.node_types.size() * sizeof(uint64_t));

  std::vector<uint64_t> node_times(schema.node_types.size());
  for (uint32_t type = 0; type < node_times.size(); ++type) {
    if (features.node_times[type])
      node_times[type] = allot(schema.node_types[type].count * sizeof(int64_t));
  }
  std::vector<ShardBuilder<Index>> shards;
  std::vector<std::vector<FollowedEdges>> followed(schema.relations.size());
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    const std::optional<uint32_t> forward = features.relations[relation].follows;
    if (forward) followed[relation] = follow_edges(cluster, features, relation);
    for (const uint32_t part : book.held()) {
      ShardBuilder<Index>& shard =
          shards.emplace_back(cluster, features, Adjacency{relation}, Adjacency{relation}, part);
      if (forward) shard.follow(features.relations[*forward], followed[relation][part]);
    }
  }
  for (const auto& out : spec.out_lists()) {
    const Adjacency stored = stored_out_lists(schema, out);
    if (shares_reverse(out)) continue;
    for (const uint32_t part : book.held())
      shards.emplace_back(cluster, features, Adjacency{out.relation(), true}, stored, part,
                          out.with_edges());
  }
  for (ShardBuilder<Index>& shard : shards)
    shard.lay_out(allot, node_times[shard.source_type()], spec.fingerprints());

  claim(size);
  UniqueFd file = create_shared_memory("graphfeed-view", size);
  const Mapping memory = Mapping::shared(file, 0, size);
  reserve_pages(file, memory.data(), 0, size);
  std::ranges::copy(node_times,
                    reinterpret_cast<uint64_t*>(memory.data() + node_times_table(book)));
  for (uint32_t type = 0; type < node_times.size(); ++type) {
    if (node_times[type] == 0) continue;
    Scratch<NodeIndex> all(schema.node_types[type].count);
    std::iota(all.begin(), all.end(), 0);
    std::ranges::copy(read_times(cluster, *features.time_scale,
                                 {ColumnKind::kNodeFeature, type, *features.node_times[type]}, all),
                      reinterpret_cast<int64_t*>(memory.data() + node_times[type]));
  }
  for (ShardBuilder<Index>& shard : shards) shard.fill(memory.data());
  auto* const places = reinterpret_cast<ShardPlaces*>(memory.data());
  for (const auto& out : spec.out_lists()) {
    ShardPlaces* const own = places + place_of_shard(book, {out.relation(), true}, 0);
    if (shares_reverse(out))
      std::copy_n(places + place_of_shard(book, {out.reverse()}, 0),
                  book.manifest().partition_count, own);
    own->stored = stored_out_lists(schema, out).number() + 1;
  }
  return file;
}

}  // namespace

UniqueFd build_view(const Cluster& cluster, const v1::EdgeViewSpec& spec,
                    const std::function<void(uint64_t)>& claim) {
  return with_index_type(cluster.book().manifest().index_bytes,
                         [&]<typename Index>(Index) { return build<Index>(cluster, spec, claim); });
}

}  // namespace graphfeed
