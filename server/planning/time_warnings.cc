#include "graphfeed/server/planning/time_warnings.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/sampler/batch/view_features.h"

namespace graphfeed {

std::vector<std::string> warn_of_unbounded_relations(const Schema& schema, const LoaderPlan& plan) {
  if (!plan.timed()) return {};
  const ViewFeatures found = find_view_features(schema, plan.view);
  const bool of_nodes = std::ranges::any_of(found.node_times, &std::optional<uint32_t>::has_value);
  std::vector<std::string> warnings;
  for (uint32_t index = 0; index < schema.relations.size(); ++index) {
    const RelationSchema& relation = schema.relations[index];
    const ViewFeatures::Relation& own = found.relations[index];
    const bool is_bounded = found.node_times[relation.source_type] || own.time ||
                            (own.follows && found.relations[*own.follows].time);
    const auto draws = [&](const std::vector<int64_t>& hop) { return hop[index] != 0; };
    if (is_bounded || relation.count == 0 || std::ranges::none_of(plan.fanouts, draws)) continue;

    std::vector<std::string> candidates;
    for (const FeatureSchema& feature :
         of_nodes ? schema.node_types[relation.source_type].features : relation.features) {
      if (feature.row_bytes() == size_of(feature.dtype) && feature.row_bytes() >= sizeof(float) &&
          feature.categories.empty() && feature.name != plan.view.weight())
        candidates.push_back(quote(feature.name));
    }
    if (candidates.empty()) continue;
    warnings.push_back(std::format(
        "{}s have no feature {}, so {} is sampled with no bound in time; if their times are in {}, "
        "store those under that name too, or give the relation fanouts of 0",
        of_nodes ? schema.node_noun(relation.source_type) : schema.edge_noun(index),
        quote(plan.view.time()), schema.relation_name(index).to_string(), join(candidates)));
  }
  return warnings;
}

}  // namespace graphfeed
