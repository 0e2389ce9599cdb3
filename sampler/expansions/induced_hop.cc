#include <algorithm>
#include <bit>

#include "graphfeed/sampler/batch/batch_draft.h"
#include "graphfeed/sampler/expansions/expansions.h"

namespace graphfeed {
namespace {

// The filter passes about one in this many of the nodes that are not in the batch.
constexpr uint64_t kBitsPerNode = 32;

// The batch's nodes of one type: a filter for when they are sources, and tags for when they are
// destinations.
struct NodeSet {
  std::vector<uint64_t> filter;
  Scratch<uint64_t> tags;  // Each node's seed, if each seed has a separate subgraph.
};

struct InducedMemory {
  std::vector<NodeSet> sets;
  std::vector<EdgeRuns> edges;  // By relation.
};

template <typename Index>
void fill(NodeSet& set, const BatchNodes<Index>& batch, uint64_t graph_nodes) {
  const std::span<const Index> nodes = batch.nodes();
  set.tags.assign(batch.seeds().begin(), batch.seeds().end());
  uint64_t bits = kBitsPerNode * nodes.size();
  if (set.tags.empty()) bits = std::min(bits, graph_nodes);
  set.filter.assign(std::bit_ceil(divide_up(bits, 64)), 0);
  for (size_t i = 0; i < nodes.size(); ++i)
    NodeFilter::add(set.filter, nodes[i],
                    set.tags.empty() ? 0 : NodeFilter::offset_of(set.tags[i]));
}

// Part `number` of each type's nodes, when they are cut into `count` even parts.
struct Slice {
  uint64_t start_of(uint64_t nodes) const {
    return static_cast<__uint128_t>(nodes) * number / count;
  }
  uint64_t end_of(uint64_t nodes) const { return Slice{number + 1, count}.start_of(nodes); }

  uint64_t number = 0;
  uint64_t count = 1;
};

template <typename Index>
Frontier<Index> frontier_of(BatchDraft<Index>& draft, uint32_t relation, Slice slice,
                            const std::vector<NodeSet>& sets) {
  const RelationSchema& ends = draft.book.schema().relations[relation];
  const uint64_t nodes = draft.nodes[ends.destination_type].nodes().size();
  const bool has_sources = !draft.nodes[ends.source_type].nodes().empty();
  PickRule rule =
      draft.pick_rule(draft.plan().drawn_hops(), {relation}, has_sources ? kAllNeighbors : 0);
  rule.among = NodeFilter(sets[ends.source_type].filter);
  return draft.frontier(rule, slice.start_of(nodes), slice.end_of(nodes),
                        sets[ends.destination_type].tags);
}

// Drops the filter's false positives.
template <typename Index>
void keep_members(BatchDraft<Index>& draft, uint32_t relation, Slice slice,
                  const Picks<Index>& picks, EdgeRuns& kept) {
  const RelationSchema& ends = draft.book.schema().relations[relation];
  const uint64_t first = slice.start_of(draft.nodes[ends.destination_type].nodes().size());
  const size_t before = kept.sources.size();
  const bool has_indexes = draft.plan().wants_edges(relation);
  kept.sources.resize(before + picks.sources.size());
  if (has_indexes) kept.indexes.resize(kept.sources.size());
  BatchPosition* const sources = kept.sources.data() + before;
  EdgeIndex* const indexes = has_indexes ? kept.indexes.data() + before : nullptr;
  draft.nodes[ends.source_type].find(
      picks.sources, draft.seeds_of_picks(ends.destination_type, first, picks), sources);
  size_t count = 0;
  for (size_t i = 0, pick = 0; i < picks.counts.size(); ++i) {
    const size_t start = count;
    for (const size_t end = pick + picks.counts[i]; pick < end; ++pick) {
      const BatchPosition source = sources[pick];
      sources[count] = source;
      if (indexes) indexes[count] = picks.edges[pick];
      count += source != kAbsent;
    }
    if (count > start) {
      kept.runs.push_back({static_cast<BatchPosition>(first + picks.position_of(i)),
                           static_cast<uint32_t>(count - start)});
    }
  }
  kept.sources.resize(before + count);
  if (has_indexes) kept.indexes.resize(before + count);
  check_edge_count(before + count, draft.most_edges());
}

// Each holder reads its nodes' lists and sends only the edges that pass the filter. If hubs cause
// too many false positives, the nodes are retried in smaller slices.
template <typename Index>
void add_induced_hop(BatchDraft<Index>& draft) {
  constexpr uint64_t kCut = 8;
  const Schema& schema = draft.book.schema();
  auto& [sets, edges] = draft.template memory<InducedMemory>();
  sets.resize(schema.node_types.size());
  uint64_t most_nodes = 0;
  for (uint32_t type = 0; type < sets.size(); ++type) {
    fill(sets[type], draft.nodes[type], schema.node_types[type].count);
    most_nodes = std::max(most_nodes, draft.nodes[type].nodes().size());
  }
  edges.resize(schema.relations.size());
  for (EdgeRuns& own : edges) own.clear();

  std::vector<Frontier<Index>> frontiers(schema.relations.size());
  for (Slice slice; slice.number < slice.count;) {
    for (uint32_t relation = 0; relation < frontiers.size(); ++relation)
      frontiers[relation] = frontier_of(draft, relation, slice, sets);
    std::vector<const Picks<Index>*> picks;
    try {
      picks = draft.pick(frontiers);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kResourceExhausted || slice.count >= most_nodes) throw;
      slice = {slice.number * kCut, slice.count * kCut};
      continue;
    }
    for (uint32_t relation = 0; relation < picks.size(); ++relation)
      keep_members(draft, relation, slice, *picks[relation], edges[relation]);
    ++slice.number;
  }
  for (uint32_t relation = 0; relation < frontiers.size(); ++relation)
    draft.add_edges(draft.plan().drawn_hops(), relation, edges[relation]);
  draft.end_hop();
}

class InducedHop final : public Expansion {
 public:
  void validate(const Schema& schema, const v1::RegisterLoaderRequest&,
                LoaderPlan& plan) const override {
    plan.fanouts.emplace_back(schema.relations.size(), kAllNeighbors);
    ++plan.batch.hops;
  }

  void bound(const Schema& schema, const LoaderPlan& plan, BatchExtents& extents) const override {
    std::vector<uint64_t>& edges = extents.edges.emplace_back();
    for (const RelationSchema& relation : schema.relations)
      edges.push_back(saturating_multiply(relation.count, plan.copies(extents.seeds)));
  }

  int64_t expand(AnyDraft draft, std::optional<int64_t>) const override {
    std::visit([](auto* typed) { add_induced_hop(*typed); }, draft);
    return 0;
  }
};

}  // namespace

const Expansion& induced_hop() {
  static const InducedHop kExpansion;
  return kExpansion;
}

}  // namespace graphfeed
