#include "graphfeed/sampler/cluster/held_picker.h"

#include "graphfeed/common/simd.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/sampler/kernels/edge_paging.h"

namespace graphfeed {

// Fills in the positions of every frontier that has the nodes of the one at `first`.
template <typename Index>
void HeldPicker<Index>::narrow(std::span<const Frontier<Index>> frontiers, size_t first,
                               uint32_t type) {
  constexpr size_t kAhead = 8;
  const PartitionBook& book = cluster_.book();
  const std::vector<RelationSchema>& relations = book.schema().relations;
  frontier_of_.assign(relations.size(), kNone);
  for (size_t i = first; i < frontiers.size(); ++i) {
    const uint32_t relation = frontiers[i].rule.relation;
    if (!have_same_nodes(frontiers[i], frontiers[first]) || is_narrowed_[i] ||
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
    const uint32_t type = book.schema().relations[frontier.rule.relation].destination_type;
    if (may_narrow && !is_narrowed_[i] && !frontier.nodes.empty() && book.lists_relations(type))
      narrow(frontiers, i, type);
    if (is_narrowed_[i]) {
      some_.take(frontier, positions_[i]);
      take_exclusions(frontier.exclusions, positions_[i], exclusions_);
      frontier = {frontier.rule, some_.nodes, some_.times, exclusions_};
    }
    if (is_on_disk) page_in_edges(view, frontier);
    pick_neighbors(view, frontier, picks[i]);
    if (is_narrowed_[i]) picks[i].positions.swap(positions_[i]);
    max_edges -= picks[i].sources.size();
  }
}

template class HeldPicker<uint32_t>;
template class HeldPicker<uint64_t>;

}  // namespace graphfeed
