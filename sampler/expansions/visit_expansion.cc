#include <algorithm>
#include <bit>

#include "graphfeed/proto/options.h"
#include "graphfeed/sampler/expansions/expansions.h"
#include "graphfeed/sampler/expansions/fanouts.h"
#include "graphfeed/sampler/expansions/walkers.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;

constexpr int64_t kMaxVisits = 1 << 16;  // From one node.
constexpr uint64_t kMostVisitsAtOnce = 1 << 22;

// Finds the nodes that a hop's walks visit most (Ying et al., 2018).
template <typename Index>
class VisitCounter {
 public:
  // Returns the most neighbours that any node gets.
  int64_t add_hop(BatchDraft<Index>& draft, uint32_t hop, uint64_t fanout) {
    const LoaderPlan& plan = draft.plan();
    const uint32_t type = type_after(draft.book.schema(), plan, 0);
    const int64_t first = draft.first_expanded(type, hop);
    const uint64_t count = fanout == 0 ? 0 : draft.nodes[type].nodes().size() - first;
    const v1::VisitRule& rule = plan.options.visits();
    const uint64_t each = rule.walks() * rule.rounds();
    const uint64_t at_once = std::min(
        divide_up(Walkers<Index>::most(draft.cluster()), rule.walks()), kMostVisitsAtOnce / each);
    chosen_.clear();
    counts_.clear();
    for (uint64_t done = 0; done < count; done += at_once) {
      walk(draft, hop, type, first + done, std::min(at_once, count - done));
      for (size_t node = 0; node < visited_.size(); node += each)
        choose(std::span(visited_).subspan(node, each), fanout);
      check_edge_count(chosen_.sources.size(), draft.most_edges());
    }
    draft.add_picked_nodes(type, type, first, chosen_,
                           draft.add({TensorRole::kVisitIndex, type, hop}, 2 * counts_.size()));
    draft.write({TensorRole::kVisitCounts, type, hop}, counts_);
    draft.end_hop();
    return chosen_.counts.empty() ? 0 : std::ranges::max(chosen_.counts);
  }

 private:
  // Fills `visited_` with the node at which each round ends, ordered by start node, walk and round.
  void walk(BatchDraft<Index>& draft, uint32_t hop, uint32_t type, uint64_t first, uint64_t count) {
    const LoaderPlan& plan = draft.plan();
    const v1::VisitRule& rule = plan.options.visits();
    const BatchNodes<Index>& batch = draft.nodes[type];
    const auto ids = draft.book.ids(type).user_ids();
    walkers_.times.resize(plan.timed() ? count * rule.walks() : 0);
    walkers_.resize(count * rule.walks());
    for (uint64_t position = first; position < first + count; ++position)
      prefetch(&ids[batch.nodes()[position]]);
    for (uint64_t position = first, walker = 0; position < first + count; ++position) {
      const uint64_t node_key = derive(0, ids[batch.nodes()[position]]);
      for (int64_t walk = 0; walk < rule.walks(); ++walk, ++walker) {
        walkers_.nodes[walker] = batch.nodes()[position];
        walkers_.tags[walker] = derive(node_key, walk);
        walkers_.numbers[walker] = walker;
        if (plan.timed()) walkers_.times[walker] = draft.seed_times[batch.seeds()[position]];
      }
    }
    visited_.assign(walkers_.size() * rule.rounds(), kNoNode<Index>);
    const uint64_t hop_key = plan.walk_key(draft.seeds().epoch, draft.seeds().step, hop);
    for (int64_t round = 0; round < rule.rounds() && walkers_.size() > 0; ++round) {
      const uint64_t key = derive(hop_key, round);
      if (round > 0 && rule.restart() > 0) {
        walkers_.filter([&, own = derive(key, 0)](size_t i) {
          return fraction_of(derive(own, walkers_.tags[i])) >= rule.restart();
        });
      }
      for (int step = 0; step < plan.expansion.path_size(); ++step)
        walkers_.step(draft, plan.path_at(step), derive(key, step + 1));
      for (size_t i = 0; i < walkers_.size(); ++i)
        visited_[walkers_.numbers[i] * rule.rounds() + round] = walkers_.nodes[i];
    }
  }

  // Keeps the `fanout` most visited nodes. Ties go to the node listed first, which favours no ID.
  void choose(std::span<const Index> visited, uint64_t fanout) {
    constexpr uint64_t kOneVisit = uint64_t{1} << 32;
    const uint64_t mask = std::bit_ceil(4 * visited.size()) - 1;
    table_.assign(mask + 1, 0);
    distinct_.resize(visited.size());
    ranks_.resize(visited.size());
    uint32_t count = 0;
    for (const Index node : visited) {
      if (node == kNoNode<Index>) continue;
      uint64_t slot = node * kGoldenGamma >> 32 & mask;
      while (table_[slot] != 0 && distinct_[table_[slot] - 1] != node) slot = (slot + 1) & mask;
      if (table_[slot] == 0) {
        distinct_[count] = node;
        ranks_[count] = count;
        table_[slot] = ++count;
      }
      // The high half counts down and wraps round, so that more visits sort first.
      ranks_[table_[slot] - 1] -= kOneVisit;
    }
    const auto ranks = std::span(ranks_).first(count);
    const auto best = ranks.first(std::min<uint64_t>(count, fanout));
    std::ranges::partial_sort(ranks, best.end());
    chosen_.counts.push_back(best.size());
    for (const uint64_t rank : best) {
      chosen_.sources.push_back(distinct_[static_cast<uint32_t>(rank)]);
      counts_.push_back(static_cast<uint32_t>(-(rank >> 32)));
    }
  }

  Walkers<Index> walkers_;
  Scratch<Index> visited_;
  Scratch<uint32_t> table_;  // Zero, or one plus a position in `distinct_` and `ranks_`.
  Scratch<Index> distinct_;
  Scratch<uint64_t> ranks_;
  Picks<Index> chosen_;
  Scratch<uint32_t> counts_;
};

uint64_t fanout_of(const LoaderPlan& plan, uint32_t hop) {
  const uint64_t most = plan.options.visits().walks() * plan.options.visits().rounds();
  const int64_t fanout = plan.fanouts[hop][plan.path_at(0).relation];
  return fanout == kAllNeighbors ? most : std::min<uint64_t>(fanout, most);
}

void check_options(const Request& options, const LoaderPlan& plan) {
  within("visits", [&] {
    check_range("walks", options.visits().walks(), 1, kMaxVisits);
    check_range("rounds", options.visits().rounds(), 1, kMaxVisits / options.visits().walks());
    check_restart(options.visits().restart());
  });
  refuse_any(
      R"(strategy "visits" takes no)",
      {{!options.relation_fanouts().empty(), "fanouts by relation; give one list, and a metapath"},
       {options.replace(), "replace"},
       {options.direction() == Request::BOTH, R"(direction "both")"},
       {!plan.is_directional(), R"(subgraph other than "directional")"},
       {options.edge_ids() || !options.edge_features().empty() || options.compressed(),
        "edge_ids, edge_features or compressed, as it joins nodes that need share no edge"}});
}

class VisitExpansion final : public Expansion {
 public:
  void validate(const Schema& schema, const Request& options, LoaderPlan& plan) const override {
    check_options(options, plan);
    resolve_path(schema, options, options.direction() == Request::OUT, plan);
    if (!is_round_trip(schema, plan))
      refuse(R"(strategy "visits" needs a metapath that ends at the type that it starts from)");
    for (const auto& given : within("fanouts", [&] { return resolve_fanouts(schema, options); })) {
      std::vector<int64_t>& fanouts = plan.fanouts.emplace_back(given.size());
      for (const auto& step : plan.expansion.path()) fanouts[step.relation()] = given.front();
    }
    plan.batch.hops = plan.fanouts.size();
    plan.batch.visits = true;
  }

  void bound(const Schema& schema, const LoaderPlan& plan, BatchExtents& extents) const override {
    const uint32_t type = type_after(schema, plan, 0);
    uint64_t frontier = extents.nodes[type];
    for (uint32_t hop = 0; hop < plan.batch.hops; ++hop) {
      extents.edges.emplace_back(schema.relations.size());
      const uint64_t visits =
          extents.visits.emplace_back(saturating_multiply(frontier, fanout_of(plan, hop)));
      plan.bound_new_nodes(schema, type, visits, extents);
      frontier = plan.batch.blocks ? extents.nodes[type] : std::min(visits, extents.nodes[type]);
    }
  }

  int64_t expand(AnyDraft draft, std::optional<int64_t> cap) const override {
    return std::visit(
        [&]<typename Index>(BatchDraft<Index>* typed) {
          const LoaderPlan& plan = typed->plan();
          int64_t widest = 0;
          for (uint32_t hop = 0; hop < plan.batch.hops; ++hop) {
            uint64_t fanout = fanout_of(plan, hop);
            if (cap && hop + 1 == plan.batch.hops) fanout = std::min<uint64_t>(fanout, *cap);
            widest = typed->template memory<VisitCounter<Index>>().add_hop(*typed, hop, fanout);
          }
          return widest;
        },
        draft);
  }
};

}  // namespace

const Expansion& visit_expansion() {
  static const VisitExpansion kExpansion;
  return kExpansion;
}

}  // namespace graphfeed
