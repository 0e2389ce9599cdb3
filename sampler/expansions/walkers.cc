#include "graphfeed/sampler/expansions/walkers.h"

#include <algorithm>
#include <cmath>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"

namespace graphfeed {

void resolve_path(const Schema& schema, const v1::RegisterLoaderRequest& options, bool is_out,
                  LoaderPlan& plan) {
  std::vector<uint32_t> relations;
  for (const v1::RelationName& name : options.metapath()) {
    const uint32_t relation =
        within("metapath", [&] { return schema.find_relation(from_message(name)); });
    if (!relations.empty() && schema.relations[relations.back()].destination_type !=
                                  schema.relations[relation].source_type) {
      refuse("metapath: {} does not start where {} ends",
             schema.relation_name(relation).to_string(),
             schema.relation_name(relations.back()).to_string());
    }
    relations.push_back(relation);
  }
  if (relations.empty() && schema.relations.size() != 1)
    refuse("the graph has {} relations; say which a walk takes in turn, with metapath",
           schema.relations.size());
  if (relations.empty()) relations.push_back(0);
  if (!is_out) std::ranges::reverse(relations);
  for (const uint32_t relation : relations) {
    v1::ExpansionPlan::Step& step = *plan.expansion.add_path();
    step.set_relation(relation);
    step.set_is_out(is_out);
  }
}

uint32_t type_after(const Schema& schema, const LoaderPlan& plan, uint64_t steps) {
  const auto [relation, is_out] = plan.path_at(steps == 0 ? 0 : steps - 1);
  const RelationSchema& ends = schema.relations[relation];
  return is_out == (steps == 0) ? ends.source_type : ends.destination_type;
}

bool is_round_trip(const Schema& schema, const LoaderPlan& plan) {
  return type_after(schema, plan, 0) == type_after(schema, plan, plan.expansion.path_size());
}

void check_restart(double restart) {
  if (std::isnan(restart) || restart < 0 || restart >= 1)
    refuse("restart is {} (valid: from 0, and below 1)", restart);
}

}  // namespace graphfeed
