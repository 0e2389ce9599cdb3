#include "graphfeed/sampler/neighbor_picker.h"

#include <algorithm>
#include <limits>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/file_names.h"
#include "graphfeed/sampler/draws.h"

namespace graphfeed {
namespace {

constexpr size_t kNodesAhead = 2 * kGroupSize;

// The cost is in dependent cache misses: a node's offsets, then each neighbour drawn. So one loop
// runs three stages at a distance from each other: it prefetches offsets, draws for a group of
// nodes and prefetches their neighbours, and reads the neighbours prefetched some time before.
template <typename Index>
class Picker {
 public:
  Picker(const PartitionBook& book, const PickRule& rule, Picks<Index>& picks)
      : book_(book),
        rule_(rule),
        draw_rule_{rule.key, static_cast<uint32_t>(rule.fanout), rule.replace},
        schema_(book.schema().relations[rule.relation]),
        node_ranges_(book.node_ranges(schema_.destination_type)),
        edge_ranges_(book.edge_ranges(rule.relation)),
        user_ids_(book.ids(schema_.destination_type).user_ids().data()),
        sources_(book.column({ColumnKind::kEdgeSource, rule.relation})),
        picks_(picks) {}

  void pick(std::span<const Index> nodes) {
    picks_.counts.resize(nodes.size());
    picks_.sources.clear();
    picks_.edges.clear();
    for (size_t first = 0, prefetched = 0; first < nodes.size(); first += kGroupSize) {
      const size_t size = std::min<size_t>(kGroupSize, nodes.size() - first);
      const size_t ahead = std::min(first + kNodesAhead + kGroupSize, nodes.size());
      for (; prefetched < ahead; ++prefetched) prefetch_node(nodes[prefetched]);
      const std::span counts(&picks_.counts[first], size);
      draw(counts, locate(nodes.subspan(first, size), counts));
    }
    for (uint64_t edge = edge_count_ - std::min(edge_count_, kPrefetchDistance); edge < edge_count_;
         ++edge) {
      picks_.sources[edge] = *in_flight_[edge % kPrefetchDistance];
    }
    check_sources();
  }

 private:
  struct EdgeList {
    const Index* sources;
    EdgeIndex first_edge;
    uint64_t degree;
  };

  const uint64_t* offset_of(Index node, uint32_t part) const {
    return &book_.offsets(rule_.relation, part)[node - node_ranges_.start(part)];
  }

  void prefetch_node(Index node) const {
    const uint64_t* offset = offset_of(node, node_ranges_.partition_of(node));
    prefetch(offset);
    prefetch(offset + 1);
    prefetch(user_ids_ + node);
  }

  // Finds each node's in-edges and how many to take. Returns whether draw_group can draw them.
  bool locate(std::span<const Index> nodes, std::span<uint32_t> counts) {
    const auto fanout = static_cast<uint64_t>(rule_.fanout);
    uint64_t edges = 0;
    uint64_t highest_degree = 0;
    for (size_t lane = 0; lane < nodes.size(); ++lane) {
      const uint32_t part = node_ranges_.partition_of(nodes[lane]);
      const uint64_t* offset = offset_of(nodes[lane], part);
      if (offset[0] > offset[1] || offset[1] > edge_ranges_.size(part)) [[unlikely]] {
        book_.fail_damaged(file_names::offsets(part, rule_.relation), "an offset is out of range");
      }
      const uint64_t degree = offset[1] - offset[0];
      lists_[lane] = {reinterpret_cast<const Index*>(sources_.shards[part]) + offset[0],
                      edge_ranges_.start(part) + offset[0], degree};
      group_.nodes[lane] = user_ids_[nodes[lane]];
      group_.degrees[lane] = degree;
      const uint64_t count = with_replacement() && degree > 0 ? fanout : std::min(degree, fanout);
      counts[lane] = count;
      edges += count;
      highest_degree = std::max(highest_degree, degree);
    }
    edge_count_ += edges;
    check_edge_count(edge_count_, rule_.max_edges);
    picks_.sources.resize(edge_count_);
    if (rule_.want_edges) picks_.edges.resize(edge_count_);
    return fanout <= kMaxGroupFanout && highest_degree <= std::numeric_limits<uint32_t>::max();
  }

  bool with_replacement() const { return rule_.replace && rule_.fanout != kAllNeighbors; }

  void draw(std::span<const uint32_t> counts, bool as_group) {
    uint64_t next = drawn_count_;
    Index* const sources = picks_.sources.data();
    EdgeIndex* const edges = rule_.want_edges ? picks_.edges.data() : nullptr;
    const auto take = [&](size_t lane, auto position_of) {
      const EdgeList list = lists_[lane];
      const uint32_t count = counts[lane];
      for (uint32_t i = 0; edges && i < count; ++i)
        edges[next + i] = list.first_edge + position_of(i);
      for (uint32_t i = 0; i < count; ++i, ++next) {
        const Index*& address = in_flight_[next % kPrefetchDistance];
        if (next >= kPrefetchDistance) [[likely]]
          sources[next - kPrefetchDistance] = *address;
        prefetch(address = list.sources + position_of(i));
      }
    };
    drawn_count_ = edge_count_;

    if (as_group) draw_group(draw_rule_, group_, level_);
    for (size_t lane = 0; lane < counts.size(); ++lane) {
      if (as_group) {
        take(lane, [&](uint32_t i) { return group_.positions[i][lane]; });
      } else if (counts[lane] == 0 ||
                 (counts[lane] == lists_[lane].degree && !with_replacement())) {
        take(lane, [](uint32_t i) { return i; });
      } else {
        positions_.resize(counts[lane]);
        draw_one(draw_rule_, group_.nodes[lane], lists_[lane].degree, positions_);
        take(lane, [&](uint32_t i) { return positions_[i]; });
      }
    }
  }

  void check_sources() const {
    const uint64_t limit = book_.schema().node_types[schema_.source_type].count;
    Index highest = 0;
    for (const Index source : picks_.sources) highest = std::max(highest, source);
    if (highest < limit || picks_.sources.empty()) [[likely]]
      return;
    for (const uint32_t part : book_.held()) {
      const std::span shard(reinterpret_cast<const Index*>(sources_.shards[part]),
                            edge_ranges_.size(part));
      if (std::ranges::find(shard, highest) == shard.end()) continue;
      book_.fail_damaged(file_names::column(part, {ColumnKind::kEdgeSource, rule_.relation}),
                         "a source is out of range");
    }
    fail(ErrorCode::kDamagedData, "{} changed while it was being read", quote(book_.folder()));
  }

  const PartitionBook& book_;
  const PickRule rule_;
  const DrawRule draw_rule_;
  const SimdLevel level_ = simd_level();
  const RelationSchema& schema_;
  const RangeMap& node_ranges_;
  const RangeMap& edge_ranges_;
  const UserId* user_ids_;
  const Column& sources_;
  Picks<Index>& picks_;

  uint64_t edge_count_ = 0;
  uint64_t drawn_count_ = 0;
  Lanes<EdgeList> lists_{};
  Scratch<uint64_t> positions_;
  std::array<const Index*, kPrefetchDistance> in_flight_{};  // Prefetched, and not yet read.
  DrawGroup group_{};
};

}  // namespace

void check_edge_count(uint64_t edges, uint64_t max_edges) {
  if (edges <= max_edges) [[likely]]
    return;
  fail(ErrorCode::kResourceExhausted,
       "one hop has over {} edges, more than a batch can hold; lower the fanouts or batch_size, or "
       "raise the ring memory",
       max_edges);
}

template <typename Index>
void pick_neighbors(const PartitionBook& book, const PickRule& rule, std::span<const Index> nodes,
                    Picks<Index>& picks) {
  Picker<Index>(book, rule, picks).pick(nodes);
}

template void pick_neighbors(const PartitionBook&, const PickRule&, std::span<const uint32_t>,
                             Picks<uint32_t>&);
template void pick_neighbors(const PartitionBook&, const PickRule&, std::span<const uint64_t>,
                             Picks<uint64_t>&);

}  // namespace graphfeed
