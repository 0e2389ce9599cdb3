#include "graphfeed/server/planning/out_lists.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/escaping.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/sampler/batch/view_features.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;

bool is_followed_outward(const Schema& schema, const LoaderPlan& plan, uint32_t relation) {
  if (!plan.expansion.path().empty()) {
    return std::ranges::any_of(plan.expansion.path(), [&](const auto& step) {
      return step.is_out() && step.relation() == relation;
    });
  }
  return plan.options.direction() != Request::IN && schema.relations[relation].count > 0 &&
         std::ranges::any_of(std::span(plan.fanouts).first(plan.drawn_hops()),
                             [&](const auto& hop) { return hop[relation] != 0; });
}

// The names of the mask, time and weight features that apply when `relation` is sampled.
std::array<std::string, 3> rules_of(const Schema& schema, const ViewFeatures& features,
                                    uint32_t relation) {
  const auto name_of = [&](auto rule, bool may_follow) {
    const ViewFeatures::Relation& own = features.relations[relation];
    const uint32_t holder = may_follow && !(own.*rule) ? own.follows.value_or(relation) : relation;
    const std::optional<uint32_t> feature = features.relations[holder].*rule;
    return feature ? schema.relations[holder].features[*feature].name : "";
  };
  using Rules = ViewFeatures::Relation;
  return {name_of(&Rules::mask, true), name_of(&Rules::time, true), name_of(&Rules::weight, false)};
}

// Why a reverse that partitioning did not add cannot replace the relation's out-edges. Null if it
// can.
const char* objection_to(const Schema& schema, const ViewFeatures& features, uint32_t relation,
                         uint32_t reverse, bool with_edges) {
  if (schema.relations[reverse].count != schema.relations[relation].count)
    return "has another number of edges";
  if (with_edges) return "does not tell their IDs and features";
  if (rules_of(schema, features, relation) != rules_of(schema, features, reverse))
    return "does not have the same mask, times or weights";
  return nullptr;
}

}  // namespace

void refuse_without_out_edges(const PartitionBook& book, uint32_t relation,
                              const std::string& why) {
  refuse(
      "the {}s are stored only with their destinations{}; to store them with their sources too, "
      "give out_edges=True, or run: graphfeed partition {} --out-edges --parts {} --out NEW",
      book.schema().edge_noun(relation), why, shell_word(book.folder()),
      book.manifest().partition_count);
}

void add_out_lists(const PartitionBook& book, const Request& request, LoaderPlan& plan) {
  const Schema& schema = book.schema();
  const ViewFeatures features = find_view_features(schema, plan.view);
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    if (!is_followed_outward(schema, plan, relation)) continue;
    const RelationSchema& edges = schema.relations[relation];
    const std::optional<uint32_t> follows = features.relations[relation].follows;
    v1::EdgeViewSpec::OutLists& out = *plan.view.add_out_lists();
    out.set_relation(relation);
    out.set_with_edges(plan.wants_edges(relation) && plan.options.subgraph() != Request::INDUCED);
    const bool is_stored = edges.out_edges || edges.reverse;
    if (is_stored && !follows) {
      // If both exist, use the added reverse, so that storing out-edges does not change any batch.
      if (!edges.reverse) continue;
      out.set_reverse(*edges.reverse);
      if (rules_of(schema, features, relation) != rules_of(schema, features, *edges.reverse))
        out.set_with_edges(true);
      continue;
    }
    const std::optional<uint32_t> reverse =
        follows ? follows : known_reverse(schema, request, relation);
    if (!reverse) refuse_without_out_edges(book, relation);
    out.set_reverse(*reverse);
    const char* objection = objection_to(schema, features, relation, *reverse, out.with_edges());
    if (!objection) continue;
    const std::string name = schema.relation_name(*reverse).to_string();
    if (!follows)
      refuse_without_out_edges(book, relation,
                               std::format(", and their reverse {} {}", name, objection));
    refuse(
        "{} takes its mask or times from {}, which {}; to follow it outward, store those on both",
        schema.relation_name(relation).to_string(), name, objection);
  }
}

}  // namespace graphfeed
