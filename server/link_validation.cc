#include "graphfeed/server/link_validation.h"

#include <algorithm>
#include <set>

#include "graphfeed/proto/convert.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;
using Rule = v1::NegativeRule;

constexpr int64_t kMaxNegatives = 1 << 24;
constexpr uint64_t kMaxBatchNegatives = 1 << 28;

void check_negatives(const Rule& rule, const LoaderPlan& plan) {
  if (!Rule::Mode_IsValid(rule.mode())) refuse("this server does not know the mode; upgrade it");
  if (rule.count() < 0 || rule.count() > kMaxNegatives)
    refuse("k is {} (valid: 0 to {})", rule.count(), kMaxNegatives);
  const bool shared = rule.mode() == Rule::SHARED;
  if (shared && plan.timed())
    refuse(
        "a shared pool cannot be combined with time, under which each seed has nodes of its own");
  if ((!shared || rule.strict()) && plan.schedule.batch_size * rule.count() > kMaxBatchNegatives) {
    refuse("k times batch_size is {} (valid: at most {})", plan.schedule.batch_size * rule.count(),
           kMaxBatchNegatives);
  }
}

// With none recorded or named, a relation within one node type is taken to hold its own reverses.
std::vector<std::set<uint32_t>> find_reverses(const Schema& schema, const Request& request) {
  std::vector<std::set<uint32_t>> reverses(schema.relations.size());
  for (const auto& given : request.reverses()) {
    const uint32_t relation = schema.find_relation(from_message(given.relation()));
    const uint32_t reverse = schema.find_relation(from_message(given.reverse()));
    const RelationName forth = schema.relation_name(relation);
    const RelationName back = schema.relation_name(reverse);
    if (forth.source != back.destination || forth.destination != back.source) {
      refuse("{} cannot be the reverse of {}: its end types must be the same, swapped",
             back.to_string(), forth.to_string());
    }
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

}  // namespace

void validate_links(const Schema& schema, const Request& request, LoaderPlan& plan) {
  if (!plan.batch.links) {
    if (request.negatives().count() == 0 && request.reverses().empty() &&
        request.edge_labels().empty())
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

  plan.batch.negatives = request.negatives().count();
  *plan.links.mutable_negatives() = request.negatives();
  plan.links.set_from_pairs(pairs != 0);
  plan.links.set_exclude_targets(request.exclude() != Request::EXCLUDE_NONE);
  for (const auto& reverses : within("reverse", [&] { return find_reverses(schema, request); })) {
    auto& excluded = *plan.links.add_relations()->mutable_excluded_reverses();
    if (request.exclude() == Request::EXCLUDE_BOTH)
      excluded.Assign(reverses.begin(), reverses.end());
  }
}

}  // namespace graphfeed
