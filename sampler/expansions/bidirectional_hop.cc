#include <algorithm>

#include "graphfeed/proto/options.h"
#include "graphfeed/sampler/batch/batch_draft.h"
#include "graphfeed/sampler/expansions/expansions.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;

constexpr int64_t kNoMirror = -1;

// The relation whose edges, reversed, are added to this one. PyG tries the same cases in the same
// order, but recognises fewer names of reverses.
int64_t find_mirror(const Schema& schema, const Request& options, uint32_t relation) {
  if (const auto known = known_reverse(schema, options, relation)) return *known;
  const RelationSchema& own = schema.relations[relation];
  if (own.mirrors(own)) return relation;
  const auto mirrors = [&](const RelationSchema& other) { return other.mirrors(own); };
  if (std::ranges::count_if(schema.relations, mirrors) != 1) return kNoMirror;
  return std::ranges::find_if(schema.relations, mirrors) - schema.relations.begin();
}

struct BidirectionalMemory {
  DrawnEdges both;
};

// An excluded link must not reappear as the reverse of another edge.
template <typename Index>
bool is_excluded(BatchDraft<Index>& draft, uint32_t relation, const DrawnEdge& edge) {
  const RelationSchema& ends = draft.book.schema().relations[relation];
  const BatchNodes<Index>& destinations = draft.nodes[ends.destination_type];
  return draft.excluded({relation})
      .has(draft.nodes[ends.source_type].nodes()[edge.source],
           destinations.nodes()[edge.destination],
           draft.plan().timed() ? draft.seed_times[destinations.seeds()[edge.destination]] : 0);
}

template <typename Index>
void add_both_ways(BatchDraft<Index>& draft, uint32_t relation) {
  const RelationSchema& ends = draft.book.schema().relations[relation];
  const int64_t mirror = draft.plan().expansion.mirrors(static_cast<int>(relation));
  DrawnEdges& both = draft.template memory<BidirectionalMemory>().both;
  both.edges = draft.drawn[relation].edges;
  if (mirror != kNoMirror) {
    const bool has_exclusions = !draft.excluded({relation}).is_empty();
    check_edge_count(both.edges.size() + draft.drawn[mirror].edges.size(), kMaxHopEdges);
    for (const auto& [source, destination, index] : draft.drawn[mirror].edges) {
      const DrawnEdge turned{destination, source, index};
      if (!has_exclusions || !is_excluded(draft, relation, turned)) both.edges.push_back(turned);
    }
    both.sort_by(&DrawnEdge::source, draft.nodes[ends.source_type].nodes().size());
  }
  both.sort_by(&DrawnEdge::destination, draft.nodes[ends.destination_type].nodes().size());
  if (mirror != kNoMirror) {
    const auto ends_of = [](const DrawnEdge& edge) {
      return std::pair(edge.source, edge.destination);
    };
    both.edges.erase(std::ranges::unique(both.edges, {}, ends_of).begin(), both.edges.end());
  }
  draft.add_edges(draft.plan().drawn_hops(), relation, both.edges);
}

class BidirectionalHop final : public Expansion {
 public:
  void validate(const Schema& schema, const Request& options, LoaderPlan& plan) const override {
    for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
      const int64_t mirror = find_mirror(schema, options, relation);
      plan.expansion.add_mirrors(mirror);
      if (mirror == kNoMirror || mirror == relation || !plan.wants_edges(relation)) continue;
      refuse(
          R"(with subgraph "bidirectional", {} gets the edges of {} too, which have none of its IDs or features; )"
          "leave out edge_ids and its edge_features",
          schema.relation_name(relation).to_string(), schema.relation_name(mirror).to_string());
    }
    plan.fanouts.emplace_back(schema.relations.size(), 0);
    ++plan.batch.hops;
  }

  std::vector<std::string> warnings(const Schema& schema, const LoaderPlan& plan) const override {
    std::vector<std::string> warnings;
    for (int relation = 0; relation < plan.expansion.mirrors_size(); ++relation) {
      if (plan.expansion.mirrors(relation) != kNoMirror) continue;
      warnings.push_back(
          std::format("{} has no known reverse, so it keeps just the edges that are drawn; "
                      "partition with undirected=True, or give it a reverse named rev_NAME",
                      schema.relation_name(relation).to_string()));
    }
    return warnings;
  }

  void bound(const Schema& schema, const LoaderPlan& plan, BatchExtents& extents) const override {
    std::vector<uint64_t> both(schema.relations.size());
    for (const std::vector<uint64_t>& drawn : extents.edges) {
      for (int relation = 0; relation < std::ssize(both); ++relation) {
        const int64_t mirror = plan.expansion.mirrors(relation);
        both[relation] = saturating_add(
            both[relation],
            saturating_add(drawn[relation], mirror == kNoMirror ? 0 : drawn[mirror]));
      }
    }
    extents.edges.push_back(std::move(both));
  }

  int64_t expand(AnyDraft draft, std::optional<int64_t>) const override {
    std::visit(
        [](auto* typed) {
          for (uint32_t relation = 0; relation < typed->drawn.size(); ++relation)
            add_both_ways(*typed, relation);
          typed->end_hop();
        },
        draft);
    return 0;
  }
};

}  // namespace

const Expansion& bidirectional_hop() {
  static const BidirectionalHop kExpansion;
  return kExpansion;
}

}  // namespace graphfeed
