#include "graphfeed/sampler/batch/hop_expansion.h"

#include <algorithm>

#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/batch/batch_draft.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;
using FanoutList = google::protobuf::RepeatedField<int64_t>;

constexpr int kMaxHops = 32;

void check_fanouts(const FanoutList& fanouts) {
  if (fanouts.size() > kMaxHops)
    refuse("there are {} hops (valid: at most {})", fanouts.size(), kMaxHops);
  for (int hop = 0; hop < fanouts.size(); ++hop) {
    if (fanouts[hop] >= kAllNeighbors && fanouts[hop] <= kMaxFanout) continue;
    refuse("{} at position {} is not a fanout (valid: 0 to {}, or -1 for all)", fanouts[hop], hop,
           kMaxFanout);
  }
}

std::vector<std::vector<int64_t>> resolve_fanouts(const Schema& schema, const Request& request) {
  const bool per_relation = !request.relation_fanouts().empty();
  if (per_relation && !request.fanouts().empty())
    refuse("give one list, or one per relation, not both");
  check_fanouts(request.fanouts());
  const int hops =
      per_relation ? request.relation_fanouts(0).fanouts_size() : request.fanouts_size();

  std::vector<const FanoutList*> lists(schema.relations.size(),
                                       per_relation ? nullptr : &request.fanouts());
  for (const auto& given : request.relation_fanouts()) {
    const uint32_t relation = schema.find_relation(from_message(given.relation()));
    const std::string name = schema.relation_name(relation).to_string();
    if (std::exchange(lists[relation], &given.fanouts())) refuse("{} is given twice", name);
    if (given.fanouts_size() != hops) {
      refuse("the lists differ in length: {} has {} and {} has {}", name, given.fanouts_size(),
             from_message(request.relation_fanouts(0).relation()).to_string(), hops);
    }
    check_fanouts(given.fanouts());
  }

  std::vector<std::vector<int64_t>> fanouts(hops);
  for (uint32_t relation = 0; relation < lists.size(); ++relation) {
    if (!lists[relation]) {
      refuse("{} is missing; give it zeroes to leave it out",
             schema.relation_name(relation).to_string());
    }
    for (int hop = 0; hop < hops; ++hop) fanouts[hop].push_back(lists[relation]->Get(hop));
  }
  return fanouts;
}

void cap_fanout(PickRule& rule, int64_t most) {
  const bool all = rule.fanout == kAllNeighbors;
  // Taking all never repeats an edge, so neither does taking some of them.
  rule.replace &= !all;
  rule.fanout = all ? most : std::min(rule.fanout, most);
}

// Returns the most edges that a node gets, if the batch may be thinned.
template <typename Index>
int64_t add_hop(BatchDraft<Index>& draft, uint32_t hop, std::optional<int64_t> cap) {
  const LoaderPlan& plan = draft.plan();
  const std::vector<RelationSchema>& relations = draft.book.schema().relations;
  const auto first_expanded = [&](uint32_t relation) {
    return plan.batch.blocks || hop == 0
               ? 0
               : draft.node_count(relations[relation].destination_type, hop - 1);
  };
  std::vector<Frontier<Index>> frontiers(relations.size());
  for (uint32_t relation = 0; relation < relations.size(); ++relation) {
    PickRule rule = draft.pick_rule(hop, relation, plan.fanouts[hop][relation]);
    if (cap) cap_fanout(rule, *cap);
    frontiers[relation] = draft.frontier(rule, first_expanded(relation));
  }
  const std::vector<const Picks<Index>*> picks = draft.pick(frontiers);
  int64_t widest = 0;
  for (uint32_t relation = 0; relation < relations.size(); ++relation) {
    if (plan.thins() && !picks[relation]->sources.empty())
      widest = std::max<int64_t>(widest, std::ranges::max(picks[relation]->counts));
    draft.add_edges(hop, relation, first_expanded(relation), *picks[relation]);
  }
  draft.end_hop();
  return widest;
}

}  // namespace

void HopExpansion::validate(const Schema& schema, const Request& options, LoaderPlan& plan) const {
  plan.fanouts = within("fanouts", [&] { return resolve_fanouts(schema, options); });
  plan.batch.hops = plan.fanouts.size();
}

void HopExpansion::bound(const Schema& schema, const LoaderPlan& plan,
                         BatchExtents& extents) const {
  // Under `time`, each seed may have its own copy of every node and edge.
  const uint64_t copies = plan.timed() ? extents.seeds : 1;
  std::vector<uint64_t> met = extents.nodes;  // By the latest hop.
  for (const std::vector<int64_t>& fanouts : plan.fanouts) {
    const std::vector<uint64_t> frontier = plan.batch.blocks ? extents.nodes : met;
    std::ranges::fill(met, 0);
    extents.edges.emplace_back();
    for (uint32_t index = 0; index < fanouts.size(); ++index) {
      const RelationSchema& relation = schema.relations[index];
      uint64_t edges = saturating_multiply(relation.count, copies);
      if (fanouts[index] != kAllNeighbors && plan.options.strategy() != v1::LABOR) {
        const uint64_t drawn =
            saturating_multiply(frontier[relation.destination_type], fanouts[index]);
        edges = plan.options.replace() ? drawn : std::min(drawn, edges);
      }
      extents.edges.back().push_back(edges);
      uint64_t& sources = extents.nodes[relation.source_type];
      sources =
          std::min(saturating_add(sources, edges),
                   saturating_multiply(schema.node_types[relation.source_type].count, copies));
      met[relation.source_type] =
          std::min(saturating_add(met[relation.source_type], edges), sources);
    }
  }
}

int64_t HopExpansion::expand(AnyDraft draft, std::optional<int64_t> cap) const {
  return std::visit(
      [&](auto* typed) {
        int64_t widest = 0;
        const uint32_t hops = typed->plan().batch.hops;
        for (uint32_t hop = 0; hop < hops; ++hop)
          widest = add_hop(*typed, hop, hop + 1 == hops ? cap : std::nullopt);
        return widest;
      },
      draft);
}

}  // namespace graphfeed
