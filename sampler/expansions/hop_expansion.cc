#include <algorithm>

#include "graphfeed/sampler/batch/batch_draft.h"
#include "graphfeed/sampler/expansions/expansions.h"
#include "graphfeed/sampler/expansions/fanouts.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;

void cap_fanout(PickRule& rule, int64_t most) {
  const bool all = rule.fanout == kAllNeighbors;
  // A fanout of -1 never repeats an edge, so its capped form must not either.
  rule.replace &= !all;
  rule.fanout = all ? most : std::min(rule.fanout, most);
}

// Calls visit(adjacency) for each adjacency that a hop draws from, in order.
template <typename Visit>
void for_each_adjacency(const Request& options, size_t relations, Visit visit) {
  for (uint32_t relation = 0; relation < relations; ++relation) {
    if (options.direction() != Request::OUT) visit(Adjacency{relation});
    if (options.direction() != Request::IN) visit(Adjacency{relation, true});
  }
}

struct HopMemory {
  Scratch<int64_t> ends;
};

template <typename Index>
void hold_back(BatchDraft<Index>& draft, Adjacency adjacency, int64_t first,
               const Picks<Index>& picks) {
  const Request& options = draft.plan().options;
  const Manifest& manifest = draft.book.manifest();
  Scratch<int64_t>& ends = draft.template memory<HopMemory>().ends;
  ends.resize(2 * picks.sources.size());
  draft.add_picked_nodes(manifest.listed_type(adjacency), manifest.neighbor_type(adjacency), first,
                         picks, ends.data());
  stream_fence();
  if (options.subgraph() == Request::INDUCED) return;
  draft.drawn[adjacency.relation].add(ends, picks.edges, adjacency.is_out,
                                      options.direction() == Request::BOTH);
}

// Writes the buffered edges. A subgraph that is not directional keeps them for its last hop.
template <typename Index>
void add_held_edges(BatchDraft<Index>& draft, uint32_t hop, uint32_t relation) {
  if (!draft.plan().is_directional()) return draft.add_edges(hop, relation, {});
  DrawnEdges& drawn = draft.drawn[relation];
  const uint32_t type = draft.book.schema().relations[relation].destination_type;
  drawn.sort_by(&DrawnEdge::destination, draft.nodes[type].nodes().size());
  draft.add_edges(hop, relation, drawn.edges);
  drawn.edges.clear();
}

// Returns the most edges that any node drew, or zero if the loader does not thin.
template <typename Index>
int64_t add_hop(BatchDraft<Index>& draft, uint32_t hop, std::optional<int64_t> cap) {
  const LoaderPlan& plan = draft.plan();
  const size_t relations = draft.drawn.size();
  const auto first_expanded = [&](Adjacency adjacency) {
    return draft.first_expanded(draft.book.manifest().listed_type(adjacency), hop);
  };
  std::vector<Frontier<Index>> frontiers;
  frontiers.reserve(relations);
  for_each_adjacency(plan.options, relations, [&](Adjacency adjacency) {
    if (!draft.view().has(adjacency)) return;  // Nothing is to be drawn there.
    PickRule rule = draft.pick_rule(hop, adjacency, plan.fanouts[hop][adjacency.relation]);
    if (cap) cap_fanout(rule, *cap);
    rule.want_edges &= plan.options.subgraph() != Request::INDUCED;
    const uint32_t type = draft.book.manifest().listed_type(adjacency);
    frontiers.push_back(
        draft.frontier(rule, first_expanded(adjacency), draft.nodes[type].nodes().size()));
  });
  const bool is_plain = plan.is_directional() && plan.options.direction() == Request::IN;
  int64_t widest = 0;
  const Frontier<Index>* frontier = frontiers.data();
  // All of a plain hop's picks go into the batch, so fail early if they cannot fit.
  const bool fills_batch = is_plain && !plan.batch.links && draft.most_edges() < kMaxHopEdges;
  for (const Picks<Index>* picks :
       draft.pick(frontiers, fills_batch ? draft.most_edges() : UINT64_MAX)) {
    const Adjacency adjacency = frontier++->rule.adjacency;
    if (plan.thins() && !picks->sources.empty())
      widest = std::max<int64_t>(widest, std::ranges::max(picks->counts));
    is_plain ? draft.add_edges(hop, adjacency.relation, first_expanded(adjacency), *picks)
             : hold_back(draft, adjacency, first_expanded(adjacency), *picks);
  }
  for (uint32_t relation = 0; !is_plain && relation < relations; ++relation)
    add_held_edges(draft, hop, relation);
  draft.end_hop();
  return widest;
}

class HopExpansion final : public Expansion {
 public:
  void validate(const Schema& schema, const Request& options, LoaderPlan& plan) const override {
    plan.fanouts = within("fanouts", [&] { return resolve_fanouts(schema, options); });
    plan.batch.hops = plan.fanouts.size();
    if (!options.metapath().empty() || options.has_visits())
      refuse(R"(metapath and visits need strategy "visits")");
    if (options.direction() == Request::IN) return;
    if (options.layout() == Request::BLOCKS || (options.compressed() && plan.is_directional())) {
      refuse(R"({} needs direction "in", as an out-edge ends at a node that its hop adds)",
             options.layout() == Request::BLOCKS ? R"(layout "blocks")" : "compressed");
    }
  }

  void bound(const Schema& schema, const LoaderPlan& plan, BatchExtents& extents) const override {
    const uint64_t copies = plan.copies(extents.seeds);
    std::vector<uint64_t> met = extents.nodes;  // The nodes that the latest hop reached.
    for (uint32_t hop = 0; hop < plan.drawn_hops(); ++hop) {
      const std::vector<uint64_t> frontier = plan.batch.blocks ? extents.nodes : met;
      std::ranges::fill(met, 0);
      std::vector<uint64_t>& by_relation = extents.edges.emplace_back(schema.relations.size());
      for_each_adjacency(plan.options, schema.relations.size(), [&](Adjacency adjacency) {
        const RelationSchema& relation = schema.relations[adjacency.relation];
        const int64_t fanout = plan.fanouts[hop][adjacency.relation];
        uint32_t type = relation.destination_type;
        uint32_t picked_type = relation.source_type;
        if (adjacency.is_out) std::swap(type, picked_type);
        uint64_t edges = saturating_multiply(relation.count, copies);
        if (fanout != kAllNeighbors && plan.options.strategy() != v1::LABOR) {
          const uint64_t drawn = saturating_multiply(frontier[type], fanout);
          edges = plan.options.replace() ? drawn : std::min(drawn, edges);
        }
        by_relation[adjacency.relation] = saturating_add(by_relation[adjacency.relation], edges);
        plan.bound_new_nodes(schema, picked_type, edges, extents);
        met[picked_type] =
            std::min(saturating_add(met[picked_type], edges), extents.nodes[picked_type]);
      });
    }
  }

  int64_t expand(AnyDraft draft, std::optional<int64_t> cap) const override {
    return std::visit(
        [&](auto* typed) {
          const LoaderPlan& plan = typed->plan();
          if (!plan.is_directional() || plan.options.direction() != Request::IN)
            std::ranges::for_each(typed->drawn, &DrawnEdges::start_batch);
          int64_t widest = 0;
          for (uint32_t hop = 0; hop < plan.drawn_hops(); ++hop)
            widest = add_hop(*typed, hop, hop + 1 == plan.drawn_hops() ? cap : std::nullopt);
          return widest;
        },
        draft);
  }
};

}  // namespace

const Expansion& hop_expansion() {
  static const HopExpansion kExpansion;
  return kExpansion;
}

}  // namespace graphfeed
