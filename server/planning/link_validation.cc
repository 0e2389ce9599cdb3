#include "graphfeed/server/planning/link_validation.h"

#include <algorithm>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/limits.h"
#include "graphfeed/sampler/batch/links.h"
#include "graphfeed/sampler/batch/view_features.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;
using Rule = v1::NegativeRule;

void check_negatives(const Rule& rule, const LoaderPlan& plan) {
  if (rule.k() < 0 || rule.k() > kMaxNegatives)
    refuse("k is {} (valid: 0 to {})", rule.k(), kMaxNegatives);
  if (rule.mode() == Rule::SHARED && plan.per_seed())
    refuse("a shared pool cannot be combined with {}, under which each seed has nodes of its own",
           plan.timed() ? "time" : "disjoint");
  if (rule.mode() == Rule::GIVEN && plan.options.requests())
    refuse("a sampler takes given negatives with each request, as negative_pairs");
}

// Makes each reverse that lacks the mask or the times take them from its forward relation.
// Otherwise a masked or future edge would be visible through its reverse.
void add_followers(const Schema& schema, const Reverses& reverses, v1::EdgeViewSpec& view) {
  const std::vector<ViewFeatures::Relation> features = find_view_features(schema, view).relations;
  for (uint32_t reverse = 0; reverse < reverses.size(); ++reverse) {
    const auto forward = std::ranges::find_if(reverses[reverse], [&](uint32_t other) {
      return (features[other].mask && !features[reverse].mask) ||
             (features[other].time && !features[reverse].time);
    });
    if (forward == reverses[reverse].end()) continue;
    v1::EdgeViewSpec::Follower& follower = *view.add_followers();
    follower.set_reverse(reverse);
    follower.set_forward(*forward);
  }
}

// Finds every relation that may hold a copy of a link, as given or with its ends swapped. The
// reverse of a reverse holds the link as given, and may be a third relation.
v1::LinkPlan::Relation find_copies(const Reverses& reverses, uint32_t relation,
                                   Request::Exclude exclude) {
  v1::LinkPlan::Relation places;
  std::vector<std::pair<uint32_t, bool>> found{{relation, false}};
  for (size_t next = 0; next < found.size(); ++next) {
    const auto [holder, turned] = found[next];
    if (!turned) places.add_excluded_in(holder);
    if (turned && exclude == Request::EXCLUDE_BOTH) places.add_excluded_reversed_in(holder);
    for (const uint32_t reverse : reverses[holder]) {
      if (std::ranges::count(found, std::pair(reverse, !turned)) == 0)
        found.emplace_back(reverse, !turned);
    }
  }
  return places;
}

}  // namespace

Reverses find_reverses(const Schema& schema, const Request& request) {
  Reverses reverses(schema.relations.size());
  const auto pair_up = [&](uint32_t one, uint32_t other) {
    reverses[one].insert(other);
    reverses[other].insert(one);
  };
  for (const auto& given : request.reverses()) {
    const uint32_t relation = schema.find_relation(from_message(given.relation()));
    const uint32_t reverse = schema.find_relation(from_message(given.reverse()));
    if (!schema.relations[reverse].mirrors(schema.relations[relation])) {
      refuse("{} cannot be the reverse of {}: its end types must be the same, swapped",
             schema.relation_name(reverse).to_string(), schema.relation_name(relation).to_string());
    }
    pair_up(relation, reverse);
  }
  const Reverses named = reverses;
  for (uint32_t index = 0; index < reverses.size(); ++index) {
    const RelationSchema& relation = schema.relations[index];
    if (relation.reverse) reverses[index].insert(*relation.reverse);
    // If no reverse is stored or given, a relation within one node type may be its own reverse.
    if (reverses[index].empty() && relation.mirrors(relation)) reverses[index].insert(index);
  }
  for (uint32_t one = 0; !request.ignore_reverse_names() && one < reverses.size(); ++one) {
    for (uint32_t other = 0; named[one].empty() && other < reverses.size(); ++other) {
      if (named[other].empty() && schema.are_named_as_reverses(one, other)) pair_up(one, other);
    }
  }
  return reverses;
}

void validate_links(const Schema& schema, const Request& request, LoaderPlan& plan) {
  if (plan.batch.links) {
    if (!request.seeds().empty() || !request.labels().empty())
      refuse("a link loader takes neither node seeds nor node labels");
    plan.links.set_from_pairs(are_pairs(request.links(), plan.batch));
    within("negatives", [&] { check_negatives(request.negatives(), plan); });
    plan.batch.negatives = request.negatives().k();
    plan.batch.shared_negatives = request.negatives().mode() == Rule::SHARED;
  } else if (request.negatives().k() != 0 || !request.edge_labels().empty() ||
             (!request.reverses().empty() && !request.requests())) {
    refuse("negatives, reverse and edge labels are for link loaders");
  }
  const bool follows = request.follow() == Request::FOLLOW_LINKS
                           ? plan.batch.links
                           : request.follow() == Request::FOLLOW_ALWAYS;
  // A request for nodes may exclude edges too.
  if (!plan.batch.links && !request.requests() && !follows) return;
  const Reverses reverses = within("reverse", [&] { return find_reverses(schema, request); });
  for (uint32_t relation = 0; relation < reverses.size(); ++relation)
    *plan.links.add_relations() = find_copies(reverses, relation, request.exclude());
  if (follows) add_followers(schema, reverses, plan.view);
}

}  // namespace graphfeed
