#include "graphfeed/server/planning/link_validation.h"

#include <algorithm>
#include <set>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/batch/view_features.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;
using Rule = v1::NegativeRule;

constexpr int64_t kMaxNegatives = 1 << 24;
constexpr uint64_t kMaxBatchNegatives = 1 << 28;

void check_negatives(const Rule& rule, const LoaderPlan& plan) {
  if (!Rule::Mode_IsValid(rule.mode())) refuse("this server does not know the mode; upgrade it");
  if (rule.k() < 0 || rule.k() > kMaxNegatives)
    refuse("k is {} (valid: 0 to {})", rule.k(), kMaxNegatives);
  const bool shared = rule.mode() == Rule::SHARED;
  if (shared && plan.timed())
    refuse(
        "a shared pool cannot be combined with time, under which each seed has nodes of its own");
  if ((!shared || rule.strict()) && plan.schedule.batch_size * rule.k() > kMaxBatchNegatives) {
    refuse("k times batch_size is {} (valid: at most {})", plan.schedule.batch_size * rule.k(),
           kMaxBatchNegatives);
  }
}

// Otherwise what is hidden or still to come in one direction would be seen in the other.
void check_both_are_limited(const Schema& schema, const LoaderPlan& plan,
                            const ViewFeatures& features, uint32_t limited, uint32_t other) {
  const ViewFeatures::Relation& has = features.relations[limited];
  const ViewFeatures::Relation& lacks = features.relations[other];
  const uint64_t count = schema.relations[other].count;
  // A reverse with fewer edges may be of the visible ones alone.
  const bool leaks_masked =
      has.mask && !lacks.mask && count > 0 && count >= schema.relations[limited].count;
  const bool leaks_future = has.time && !lacks.time && count > 0;
  if (!leaks_masked && !leaks_future) return;
  refuse(
      "{} has the feature {} and its reverse {} does not, and would leak what that hides; store it "
      "on both",
      schema.relation_name(limited).to_string(),
      quote(leaks_masked ? plan.view.edge_mask() : plan.view.time()),
      schema.relation_name(other).to_string());
}

// With none recorded or named, a relation within one node type is taken to hold its own reverses.
std::vector<std::set<uint32_t>> find_reverses(const Schema& schema, const Request& request,
                                              const LoaderPlan& plan) {
  std::vector<std::set<uint32_t>> reverses(schema.relations.size());
  const ViewFeatures features = find_view_features(schema, plan.view);
  for (const auto& given : request.reverses()) {
    const uint32_t relation = schema.find_relation(from_message(given.relation()));
    const uint32_t reverse = schema.find_relation(from_message(given.reverse()));
    const RelationName forth = schema.relation_name(relation);
    const RelationName back = schema.relation_name(reverse);
    if (forth.source != back.destination || forth.destination != back.source) {
      refuse("{} cannot be the reverse of {}: its end types must be the same, swapped",
             back.to_string(), forth.to_string());
    }
    check_both_are_limited(schema, plan, features, relation, reverse);
    check_both_are_limited(schema, plan, features, reverse, relation);
    reverses[relation].insert(reverse);
    reverses[reverse].insert(relation);
  }
  for (uint32_t index = 0; index < reverses.size(); ++index) {
    const RelationSchema& relation = schema.relations[index];
    if (relation.reverse) reverses[index].insert(*relation.reverse);
    if (reverses[index].empty() && relation.source_type == relation.destination_type)
      reverses[index].insert(index);
  }
  return reverses;
}

// The reverse of a reverse holds a link as it is, and may be yet another relation.
v1::LinkPlan::Relation find_copies(const std::vector<std::set<uint32_t>>& reverses,
                                   uint32_t relation, Request::Exclude exclude) {
  v1::LinkPlan::Relation places;
  if (exclude == Request::EXCLUDE_NONE) return places;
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

void validate_links(const Schema& schema, const Request& request, LoaderPlan& plan) {
  if (!plan.batch.links) {
    if (request.negatives().k() == 0 && request.reverses().empty() && request.edge_labels().empty())
      return;
    refuse("negatives, reverse and edge labels are for link loaders");
  }
  if (!request.seeds().empty() || !request.labels().empty())
    refuse("a link loader takes neither node seeds nor node labels");
  if (!Request::Exclude_IsValid(request.exclude()))
    refuse("this server does not know that exclusion; upgrade it");
  const auto pairs = std::ranges::count_if(request.links(), &Request::Links::has_pairs);
  if (pairs != 0 && pairs != request.links_size()) refuse("give either edges or pairs, not both");
  if (pairs != 0 && !request.edge_labels().empty())
    refuse("labels: pairs are not stored, and so have no stored labels");
  within("negatives", [&] { check_negatives(request.negatives(), plan); });

  plan.batch.negatives = request.negatives().k();
  *plan.links.mutable_negatives() = request.negatives();
  plan.links.set_from_pairs(pairs != 0);
  const auto reverses = within("reverse", [&] { return find_reverses(schema, request, plan); });
  for (uint32_t relation = 0; relation < reverses.size(); ++relation) {
    *plan.links.add_relations() = find_copies(reverses, relation, request.exclude());
  }
}

}  // namespace graphfeed
