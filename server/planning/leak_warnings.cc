#include "graphfeed/server/planning/leak_warnings.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/sampler/batch/view_features.h"
#include "graphfeed/server/planning/link_validation.h"

namespace graphfeed {
namespace {

// An induced subgraph has the edges of every relation.
const char* or_no_fanouts(const LoaderPlan& plan, const char* advice) {
  return plan.options.subgraph() == v1::RegisterLoaderRequest::INDUCED ? "" : advice;
}

std::string warn_of_bare_reverse(const Schema& schema, const LoaderPlan& plan,
                                 const ViewFeatures& found, uint32_t index,
                                 const std::set<uint32_t>& reverses) {
  const ViewFeatures::Relation& own = found.relations[index];
  for (const uint32_t forward : reverses) {
    const bool lacks_mask = found.relations[forward].mask && !own.mask;
    if (!lacks_mask && (!found.relations[forward].time || own.time)) continue;
    return std::format(
        "{} lacks the feature {} of its reverse {}, so it lets node seeds see edges that "
        R"(are {}; pass follow="always" or store that feature on both{})",
        schema.relation_name(index).to_string(),
        quote(lacks_mask ? plan.view.edge_mask() : plan.view.time()),
        schema.relation_name(forward).to_string(), lacks_mask ? "masked out" : "still to come",
        or_no_fanouts(plan, ", or give the relation fanouts of 0"));
  }
  return "";
}

std::string warn_of_other_times(const Schema& schema, const LoaderPlan& plan,
                                const ViewFeatures& found, Adjacency adjacency) {
  const uint32_t index = adjacency.relation;
  const RelationSchema& relation = schema.relations[index];
  const uint32_t type = adjacency.is_out ? relation.destination_type : relation.source_type;
  const ViewFeatures::Relation& own = found.relations[index];
  // With a time column per type or relation, the user has chosen which ones have no times.
  if (!plan.timed() || !plan.view.time_columns().empty() || found.node_times[type] || own.time ||
      (own.follows && found.relations[*own.follows].time))
    return "";
  const bool of_nodes = std::ranges::any_of(found.node_times, &std::optional<uint32_t>::has_value);
  std::vector<std::string> candidates;
  for (const FeatureSchema& feature :
       of_nodes ? schema.node_types[type].features : relation.features) {
    if (feature.row_bytes() == size_of(feature.dtype) && feature.row_bytes() >= sizeof(float) &&
        feature.categories.empty() && feature.name != plan.view.weight())
      candidates.push_back(quote(feature.name));
  }
  if (candidates.empty()) return "";
  return std::format(
      "{}s have no feature {}, so {} is sampled with no bound in time; if their times are in {}, "
      "store those under that name too{}",
      of_nodes ? schema.node_noun(type) : schema.edge_noun(index), quote(plan.view.time()),
      schema.relation_name(index).to_string(), join(candidates),
      or_no_fanouts(plan, ", or give the relation fanouts of 0"));
}

}  // namespace

std::vector<std::string> warn_of_leaks(const Schema& schema,
                                       const v1::RegisterLoaderRequest& request,
                                       const LoaderPlan& plan) {
  if (!plan.timed() && plan.view.edge_mask().empty()) return {};
  const ViewFeatures found = find_view_features(schema, plan.view);
  const bool is_settled =
      plan.batch.links || request.follow() != v1::RegisterLoaderRequest::FOLLOW_LINKS;
  const Reverses reverses =
      is_settled ? Reverses(schema.relations.size()) : find_reverses(schema, request);
  std::vector<std::string> warnings;
  const auto warn_of_seed_times = [&](const auto& groups) {
    for (const auto& seeds : groups) {
      const auto unit =
          found.time_scale ? found.time_scale->likelier_unit(seeds.times()) : std::nullopt;
      if (!unit) continue;
      warnings.push_back(
          std::format("seed_times look like dates in {}, and are taken to be in {}, as the stored "
                      "times are; give datetime64",
                      name_of(*unit), name_of(*found.time_scale->unit())));
    }
  };
  warn_of_seed_times(request.seeds());
  warn_of_seed_times(request.links());
  if (found.time_scale && found.time_scale->assumes_unit()) {
    warnings.push_back(std::format(
        "some features named {0} are times in {1}, and others are plain numbers, which are taken "
        "to be in {1} too; to give their unit, partition with --time-unit or time_unit=",
        quote(plan.view.time()), name_of(*found.time_scale->unit())));
  }
  for (uint32_t index = 0; index < schema.relations.size(); ++index) {
    const auto draws = [&](const std::vector<int64_t>& hop) { return hop[index] != 0; };
    if (schema.relations[index].count == 0 || std::ranges::none_of(plan.fanouts, draws)) continue;
    std::string warning = warn_of_bare_reverse(schema, plan, found, index, reverses[index]);
    using Request = v1::RegisterLoaderRequest;
    if (warning.empty() &&
        (request.direction() != Request::OUT || request.subgraph() == Request::INDUCED))
      warning = warn_of_other_times(schema, plan, found, {index});
    if (warning.empty() && request.direction() != Request::IN)
      warning = warn_of_other_times(schema, plan, found, {index, true});
    if (!warning.empty()) warnings.push_back(std::move(warning));
  }
  return warnings;
}

}  // namespace graphfeed
