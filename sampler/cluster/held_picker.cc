#include "graphfeed/sampler/cluster/held_picker.h"

#include "graphfeed/common/simd.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/sampler/kernels/edge_paging.h"

namespace graphfeed {
namespace {

// For bytes that are few and are read next.
void prefetch_to_l1(const void* start, uint64_t bytes) {
  for (uint64_t at = 0; at < bytes + kCacheLine - 1; at += kCacheLine)
    __builtin_prefetch(static_cast<const std::byte*>(start) + at);
}

// A rare relation has too few nodes in a batch for the picker to overlap its cache misses. So its
// whole arrays are prefetched while the previous relation is picked, if that takes few cache lines
// per node.
template <typename Index>
void prefetch_rare_relation(const EdgeShard& shard, uint64_t nodes) {
  constexpr uint64_t kMostEdgesForEach = 32;
  constexpr uint64_t kMostEdges = 1024;
  if (!shard.listed || shard.size > std::min(kMostEdges, nodes * kMostEdgesForEach)) return;
  const SortedSet& listed = *shard.listed;
  if (const uint64_t* directory = listed.place_of(0))
    prefetch_to_l1(directory, listed.shape().bytes());
  prefetch_to_l1(shard.offsets, listed.count() * sizeof(uint64_t));
  prefetch_to_l1(shard.sources, shard.size * sizeof(Index));
}

}  // namespace

// Fills in `positions_` for every frontier that has the same nodes as frontiers[first].
template <typename Index>
void HeldPicker<Index>::narrow(std::span<const Frontier<Index>> frontiers, size_t first,
                               uint32_t type) {
  constexpr size_t kAhead = 8;
  const PartitionBook& book = cluster_.book();
  const std::vector<RelationSchema>& relations = book.schema().relations;
  frontier_of_.assign(relations.size(), kNone);
  for (size_t i = first; i < frontiers.size(); ++i) {
    const auto [relation, is_out] = frontiers[i].rule.adjacency;
    if (is_out || !have_same_nodes(frontiers[i], frontiers[first]) || is_narrowed_[i] ||
        relations[relation].destination_type != type || frontier_of_[relation] != kNone)
      continue;
    frontier_of_[relation] = i;
    is_narrowed_[i] = true;
    positions_[i].clear();
  }

  const RangeMap& ranges = book.node_ranges(type);
  const std::span<const Index> nodes = frontiers[first].nodes;
  const auto offset_at = [&](size_t position) {
    const uint32_t part = ranges.partition_of(nodes[position]);
    const RelationLists& lists = book.relation_lists(type, part);
    return std::tuple(part, lists.relations, &lists.offsets[nodes[position] - ranges.start(part)]);
  };
  for (uint32_t position = 0; position < nodes.size(); ++position) {
    if (position + 2 * kAhead < nodes.size())
      prefetch(std::get<2>(offset_at(position + 2 * kAhead)));
    if (position + kAhead < nodes.size()) {
      const auto [part, listed, offset] = offset_at(position + kAhead);
      prefetch(listed.data() + std::min<uint64_t>(*offset, listed.size()));
    }
    const auto [part, listed, offset] = offset_at(position);
    if (offset[0] > offset[1] || offset[1] > listed.size())
      book.fail_damaged(array_names::relation_offsets(part, type), "an offset is out of range");
    uint64_t lowest = 0;
    for (const uint32_t relation : listed.subspan(offset[0], offset[1] - offset[0])) {
      if (relation >= relations.size() || relation < std::exchange(lowest, relation + 1))
        fail_disagreement(book, array_names::relations(part, type),
                          array_names::relation_offsets(part, type), "a relation is out of order");
      if (frontier_of_[relation] != kNone) positions_[frontier_of_[relation]].push_back(position);
    }
  }
}

// Prefetches for the next three frontiers. Each level of pointers is reached through the level that
// the previous call prefetched.
template <typename Index>
void HeldPicker<Index>::prefetch_after(const EdgeView& view,
                                       std::span<const Frontier<Index>> frontiers,
                                       std::span<const Picks<Index>> picks, size_t current) const {
  const PartitionBook& book = cluster_.book();
  const Frontier<Index>& next = frontiers[current + 1];
  const uint32_t type = book.manifest().listed_type(next.rule.adjacency);
  const uint32_t part = book.node_ranges(type).partition_of(next.nodes.front());
  const auto shard_of = [&](size_t later) {
    return view.shards(frontiers[current + later].rule.adjacency) + part;
  };
  prefetch_to_l1(shard_of(3), sizeof(EdgeShard));
  prefetch(shard_of(2)->listed);
  prefetch(positions_[current + 2].data());
  prefetch(picks[current + 1].counts.data());
  prefetch(picks[current + 1].sources.data());
  prefetch_rare_relation<Index>(*shard_of(1), positions_[current + 1].size());
}

template <typename Index>
void HeldPicker<Index>::pick(const EdgeView& view, std::span<const Frontier<Index>> frontiers,
                             std::span<Picks<Index>> picks, bool may_narrow, uint64_t max_edges) {
  const PartitionBook& book = cluster_.book();
  const bool is_on_disk = cluster_.has_edges_on_disk();
  is_narrowed_.assign(frontiers.size(), false);
  if (positions_.size() < frontiers.size()) positions_.resize(frontiers.size());
  for (size_t i = 0; i < frontiers.size(); ++i) {
    Frontier<Index> frontier = frontiers[i];
    frontier.rule.max_edges = std::min(frontier.rule.max_edges, max_edges);
    const uint32_t type = book.manifest().listed_type(frontier.rule.adjacency);
    if (may_narrow && !frontier.rule.adjacency.is_out && !is_narrowed_[i] &&
        !frontier.nodes.empty() && book.lists_relations(type))
      narrow(frontiers, i, type);
    if (is_narrowed_[i]) {
      some_.take(frontier, positions_[i]);
      take_exclusions(frontier.exclusions, positions_[i], exclusions_);
      frontier = {frontier.rule, some_.nodes, some_.times, exclusions_, some_.tags};
    }
    if (i + 3 < frontiers.size() && is_narrowed_[i + 1]) prefetch_after(view, frontiers, picks, i);
    if (is_on_disk) page_in_edges(view, frontier);
    pick_neighbors(view, frontier, picks[i]);
    if (is_narrowed_[i]) picks[i].positions.swap(positions_[i]);
    max_edges -= picks[i].sources.size();
  }
}

template class HeldPicker<uint32_t>;
template class HeldPicker<uint64_t>;

}  // namespace graphfeed
