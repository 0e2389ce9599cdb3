#include "graphfeed/sampler/kernels/neighbor_picker.h"

#include <algorithm>
#include <limits>

#include "graphfeed/common/error.h"
#include "graphfeed/sampler/kernels/candidates.h"
#include "graphfeed/sampler/kernels/draws.h"
#include "graphfeed/sampler/kernels/layer_draws.h"
#include "graphfeed/sampler/kernels/narrower.h"
#include "graphfeed/sampler/kernels/weighted_draws.h"

namespace graphfeed {
namespace {

constexpr size_t kNodesAhead = 2 * kGroupSize;
constexpr uint64_t kWorkBetweenChecks = 1 << 14;  // In nodes and edges.

// Picking is limited by dependent cache misses: a node's offsets, then each neighbour drawn. So one
// loop pipelines three stages: it prefetches offsets, draws for a group of nodes and prefetches
// their neighbours, and reads the neighbours prefetched earlier. Masks, times and exclusions narrow
// a node's candidates, and a rule then draws among those.
template <typename Index>
class Picker {
 public:
  Picker(const EdgeView& view, const Frontier<Index>& frontier, Picks<Index>& picks)
      : view_(view),
        book_(view.book()),
        frontier_(frontier),
        rule_(frontier.rule),
        draw_rule_{rule_.key, static_cast<uint32_t>(rule_.fanout),
                   rule_.replace && rule_.fanout != kAllNeighbors},
        type_(book_.manifest().listed_type(rule_.adjacency)),
        node_ranges_(book_.node_ranges(type_)),
        shards_(view.shards(rule_.adjacency)),
        user_ids_(frontier.tags.empty() && !rule_.among ? book_.ids(type_).user_ids().data()
                                                        : nullptr),
        narrower_(view, frontier),
        picks_(picks) {
    // Unused lanes are drawn for too, so zero their inputs. The rest stays uninitialised, which
    // matters for rare relations with few nodes.
    group_.nodes = {};
    group_.degrees = {};
  }

  void pick() {
    const std::span<const Index> nodes = frontier_.nodes;
    picks_.counts.resize(nodes.size());
    for (size_t first = 0, prefetched = 0; first < nodes.size(); first += kGroupSize) {
      const auto lists =
          std::span(lists_).first(std::min<size_t>(kGroupSize, nodes.size() - first));
      const size_t ahead = std::min(first + kNodesAhead + kGroupSize, nodes.size());
      for (; prefetched < ahead; ++prefetched) prefetch_node(nodes[prefetched]);
      if (first + taken_ >= next_check_) [[unlikely]] {
        check_still_wanted();
        next_check_ = first + taken_ + kWorkBetweenChecks;
      }
      locate(first, lists);
      rule_.among ? take_those_that_pass(first, lists) : draw(lists, &picks_.counts[first]);
    }
    const uint64_t unread = rule_.among ? 0 : std::min(taken_, kPrefetchDistance);
    for (uint64_t edge = taken_ - unread; edge < taken_; ++edge) {
      picks_.sources[edge] = *in_flight_[edge % kPrefetchDistance];
    }
    check_sources();
  }

 private:
  using Lists = std::span<const Candidates>;

  void prefetch_node(Index node) const {
    const uint32_t part = node_ranges_.partition_of(node);
    const uint64_t* offset = first_read_for(shards_[part], node - node_ranges_.start(part));
    if (!offset) return;
    prefetch(offset);
    prefetch(offset + 1);
    if (user_ids_) prefetch(user_ids_ + node);
  }

  // If only some nodes have a list, a node's offsets can be prefetched only after its position
  // among those nodes is known.
  void find_ranked(std::span<const Index> nodes, std::span<Candidates> lists) const {
    Lanes<uint64_t> ranks;
    for (size_t lane = 0; lane < lists.size(); ++lane) {
      const uint32_t part = node_ranges_.partition_of(nodes[lane]);
      const EdgeShard& shard = *(lists[lane].shard = &shards_[part]);
      const uint64_t own = nodes[lane] - node_ranges_.start(part);
      ranks[lane] = shard.listed ? shard.listed->rank_of(own) : own;
      if (ranks[lane] != SortedSet::kAbsent) prefetch(shard.offsets + ranks[lane]);
    }
    for (size_t lane = 0; lane < lists.size(); ++lane) {
      const EdgeShard* shard = lists[lane].shard;
      if (ranks[lane] == SortedSet::kAbsent) {
        assign(lists[lane], {shard, 0, 0, 0});
      } else {
        assign(lists[lane], list_at(book_, *shard, shard - shards_, ranks[lane]));
      }
    }
  }

  // Copies field by field. A whole-struct copy would load wider pieces than were just stored, and
  // stall.
  [[gnu::always_inline]] static void assign(Candidates& list, const Candidates& found) {
    list.shard = found.shard;
    list.first = found.first;
    list.size = list.open = found.size;
    list.gaps = {};
  }

  void locate(size_t first, std::span<Candidates> lists) {
    const std::span<const Index> nodes = frontier_.nodes.subspan(first, lists.size());
    if (shards_[node_ranges_.partition_of(nodes.front())].listed) {
      find_ranked(nodes, lists);
    } else {
      for (size_t lane = 0; lane < lists.size(); ++lane)
        assign(lists[lane], edges_of(view_, rule_.adjacency, node_ranges_, nodes[lane]));
    }
    const std::span<const uint64_t> tags = frontier_.tags;
    for (size_t lane = 0; lane < lists.size(); ++lane) {
      lists[lane].node = user_ids_      ? user_ids_[nodes[lane]]
                         : tags.empty() ? 0
                                        : static_cast<UserId>(tags[first + lane]);
    }
    narrower_.narrow(first, lists);
  }

  // Whether there is anything to choose. If not, the node gets all its candidates.
  bool must_choose(const Candidates& list) const {
    return draw_rule_.replace ? list.open > 0 : list.open > static_cast<uint64_t>(rule_.fanout);
  }

  void draw(Lists lists, uint32_t* counts) {
    const EdgeShard& shard = *lists.front().shard;
    if (rule_.options->strategy() == v1::LABOR && rule_.fanout > 0)
      return draw_by_layer(lists, counts);
    uint64_t edges = 0;
    for (size_t lane = 0; lane < lists.size(); ++lane) {
      const uint64_t count = must_choose(lists[lane]) ? rule_.fanout : lists[lane].open;
      counts[lane] = count;
      edges += count;
    }
    make_room(edges);
    if (rule_.fanout == kAllNeighbors || (rule_.options->strategy() == v1::LATEST && shard.times)) {
      for (size_t lane = 0; lane < lists.size(); ++lane) take_last(lists[lane], counts[lane]);
    } else if (shard.weight_sums) {
      draw_by_weight(lists, counts);
    } else {
      draw_uniformly(lists, counts);
    }
  }

  void draw_uniformly(Lists lists, const uint32_t* counts) {
    uint64_t longest = 0;
    for (size_t lane = 0; lane < lists.size(); ++lane) {
      group_.nodes[lane] = lists[lane].node;
      group_.degrees[lane] = lists[lane].open;
      longest = std::max(longest, lists[lane].open);
    }
    const bool as_group = (draw_rule_.replace || longest > draw_rule_.fanout) &&
                          draw_rule_.fanout <= kMaxGroupFanout &&
                          longest <= std::numeric_limits<uint32_t>::max();
    if (as_group) draw_group(draw_rule_, group_, level_);
    for (size_t lane = 0; lane < lists.size(); ++lane) {
      const Candidates& list = lists[lane];
      if (as_group) {
        take_open(list, counts[lane], [&](uint32_t i) { return group_.positions[i][lane]; });
      } else if (must_choose(list)) {
        positions_.resize(counts[lane]);
        draw_one(draw_rule_, list.node, list.open, positions_);
        take_open(list, counts[lane], [&](uint32_t i) { return positions_[i]; });
      } else {
        take_last(list, counts[lane]);
      }
    }
  }

  void draw_by_weight(Lists lists, const uint32_t* counts) {
    Lanes<const Candidates*> choosing;
    size_t count = 0;
    for (const Candidates& list : lists) {
      if (must_choose(list)) choosing[count++] = &list;
    }
    positions_.clear();
    weighted_.draw(draw_rule_, std::span(choosing).first(count), positions_);
    take_chosen(lists, counts);
  }

  void draw_by_layer(Lists lists, uint32_t* counts) {
    for (const Candidates& list : lists) prefetch_for_layer(list);
    positions_.clear();
    uint64_t edges = 0;
    for (size_t lane = 0; lane < lists.size(); ++lane) {
      const size_t before = positions_.size();
      if (must_choose(lists[lane]))
        draw_layer(draw_rule_, rule_.drift, lists[lane], level_, positions_);
      edges += counts[lane] =
          must_choose(lists[lane]) ? positions_.size() - before : lists[lane].open;
    }
    make_room(edges);
    take_chosen(lists, counts);
  }

  // Takes the edges whose sources pass the filter, while prefetching the next group's lists.
  void take_those_that_pass(size_t first, Lists lists) {
    for (size_t position = first; const Candidates& list : lists) {
      if (position + kGroupSize < frontier_.nodes.size())
        prefetch_list(frontier_.nodes[position + kGroupSize]);
      const uint64_t before = taken_;
      uint64_t start = 0;
      for (const Gap& gap : list.gaps)
        take_passing(list, std::exchange(start, gap.start + gap.size), gap.start);
      take_passing(list, start, list.size);
      picks_.counts[position++] = taken_ - before;
    }
  }

  void prefetch_list(Index node) const {
    const Candidates list = edges_of(view_, rule_.adjacency, node_ranges_, node);
    const uint64_t size = std::min(list.size, NodeFilter::kNodesAhead);
    for (uint64_t i = 0; i < size; i += kCacheLine / sizeof(Index))
      prefetch(list.sources<Index>() + i);
  }

  void take_passing(const Candidates& list, uint64_t start, uint64_t end) {
    NodeFilter::Positions passed;
    for (; start < end; start += NodeFilter::kMostAtOnce) {
      const std::span sources(list.sources<Index>() + start,
                              std::min(end - start, NodeFilter::kMostAtOnce));
      const uint32_t count =
          rule_.among.select(sources, NodeFilter::offset_of(list.node), level_, passed);
      make_room(count);
      Index* const picked = picks_.sources.data() + taken_;
      for (uint32_t i = 0; i < count; ++i) picked[i] = sources[passed[i]];
      if (rule_.want_edges) {
        EdgeIndex* const edges = picks_.edges.data() + taken_;
        const Candidates rest{list.shard, list.first + start};
        for (uint32_t i = 0; i < count; ++i) edges[i] = edge_at(rest, passed[i]);
      }
      taken_ += count;
    }
  }

  static EdgeIndex edge_at(const Candidates& list, uint64_t position) {
    const uint64_t edge = list.first + position;
    return list.shard->edges ? list.shard->edges[edge] : list.shard->first_edge + edge;
  }

  void make_room(uint64_t edges) {
    check_edge_count(taken_ + edges, rule_.max_edges);
    picks_.sources.resize(taken_ + edges);
    if (rule_.want_edges) picks_.edges.resize(taken_ + edges);
  }

  // `positions_` holds the draws of the lists for which must_choose() is true.
  void take_chosen(Lists lists, const uint32_t* counts) {
    const uint64_t* chosen = positions_.data();
    for (size_t lane = 0; lane < lists.size(); ++lane) {
      if (!must_choose(lists[lane])) {
        take_last(lists[lane], counts[lane]);
        continue;
      }
      take(lists[lane], counts[lane], [&](uint32_t i) { return chosen[i]; });
      chosen += counts[lane];
    }
  }

  void take_last(const Candidates& list, uint32_t count) {
    take_open(list, count, [first = list.open - count](uint32_t i) { return first + i; });
  }

  template <typename Nth>
  void take_open(const Candidates& list, uint32_t count, Nth nth) {
    if (list.gaps.empty()) [[likely]]
      return take(list, count, nth);
    take(list, count, [&](uint32_t i) { return list.position_of(nth(i)); });
  }

  template <typename PositionOf>
  [[gnu::always_inline]] void take(const Candidates& list, uint32_t count, PositionOf position_of) {
    uint64_t next = taken_;
    taken_ += count;
    for (uint32_t i = 0; rule_.want_edges && i < count; ++i)
      picks_.edges[next + i] = edge_at(list, position_of(i));
    Index* const picked = picks_.sources.data();
    const Index* const sources = list.sources<Index>();
    for (uint32_t i = 0; i < count; ++i, ++next) {
      const Index*& address = in_flight_[next % kPrefetchDistance];
      if (next >= kPrefetchDistance) [[likely]]
        picked[next - kPrefetchDistance] = *address;
      prefetch(address = sources + position_of(i));
    }
  }

  void check_sources() const {
    const uint64_t total =
        book_.node_ranges(book_.manifest().neighbor_type(rule_.adjacency)).total();
    // Unlike a running maximum, this vectorises well without AVX.
    const auto last = static_cast<Index>(total - 1);
    Index strays = 0;
    for (const Index source : picks_.sources) strays += source > last;
    if (strays > 0 || (total == 0 && !picks_.sources.empty()))
      fail_bad_source(book_, lists_.front().shard->stored, std::ranges::max(picks_.sources));
  }

  DrawGroup group_;
  const EdgeView& view_;
  const PartitionBook& book_;
  const Frontier<Index>& frontier_;
  const PickRule rule_;
  const DrawRule draw_rule_;
  const SimdLevel level_ = simd_level();
  const uint32_t type_;
  const RangeMap& node_ranges_;
  const EdgeShard* shards_;
  const UserId* user_ids_;  // Null if the draws need none.
  Narrower<Index> narrower_;
  Picks<Index>& picks_;

  uint64_t taken_ = 0;
  uint64_t next_check_ = kWorkBetweenChecks;
  Lanes<Candidates> lists_;
  Scratch<uint64_t> positions_;
  WeightedDraws weighted_;
  std::array<const Index*, kPrefetchDistance> in_flight_;  // Prefetched, and not yet read.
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
void pick_neighbors(const EdgeView& view, const Frontier<Index>& frontier, Picks<Index>& picks) {
  picks.clear();
  if (!frontier.nodes.empty()) Picker<Index>(view, frontier, picks).pick();
}

template void pick_neighbors(const EdgeView&, const Frontier<uint32_t>&, Picks<uint32_t>&);
template void pick_neighbors(const EdgeView&, const Frontier<uint64_t>&, Picks<uint64_t>&);

}  // namespace graphfeed
