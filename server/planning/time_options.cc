#include "graphfeed/server/planning/time_options.h"

#include <boost/algorithm/string/join.hpp>
#include <map>
#include <set>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/sampler/batch/view_features.h"

namespace graphfeed {
namespace {

// Uses the schema's order, so that loaders that list the columns in different orders share a view.
void list_columns(const Schema& schema, const v1::RegisterLoaderRequest& request,
                  v1::EdgeViewSpec& view) {
  std::map<std::pair<bool, uint32_t>, std::string> columns;
  const auto add = [&](bool of_edges, uint32_t owner, const std::string& name) {
    if (!columns.try_emplace({of_edges, owner}, name).second)
      refuse("{}s are given twice", of_edges ? schema.edge_noun(owner) : schema.node_noun(owner));
  };
  for (const auto& given : request.node_times())
    add(false, schema.find_node_type(given.node_type()), given.name());
  for (const auto& given : request.edge_times())
    add(true, schema.find_relation(from_message(given.relation())), given.name());
  if (columns.empty()) return;
  if (!request.time().empty()) refuse("give one name, or one for each type or relation, not both");

  // A reverse gets the same column. Otherwise future edges would be visible through it.
  for (const auto& [owner, name] : std::map(columns)) {
    const auto [of_edges, relation] = owner;
    if (!of_edges) continue;
    const std::optional<uint32_t> reverse = known_reverse(schema, request, relation);
    if (reverse &&
        std::ranges::count(schema.relations[*reverse].features, name, &FeatureSchema::name) > 0)
      columns.try_emplace({true, *reverse}, name);
  }

  std::set<std::string> names;
  for (const auto& [owner, name] : columns) {
    v1::EdgeViewSpec::TimeColumn& column = *view.add_time_columns();
    column.set_of_edges(owner.first);
    column.set_owner(owner.second);
    column.set_name(name);
    names.insert(name);
  }
  view.set_time(boost::algorithm::join(names, " or "));
  if (view.time().empty()) refuse("a feature's name is empty");
}

}  // namespace

void add_times(const Schema& schema, const v1::RegisterLoaderRequest& request, LoaderPlan& plan) {
  plan.view.set_time(request.time());
  within("time", [&] { list_columns(schema, request, plan.view); });
  const std::optional<TimeScale> scale = find_view_features(schema, plan.view).time_scale;
  if (scale)
    plan.batch.time_dtype = scale->dtype() == DType::kInt64 ? DType::kInt64 : DType::kFloat64;
  if (!request.has_time_window()) return;
  if (!scale) refuse("time_window needs time");
  *plan.options.mutable_time_window() = scale->convert(request.time_window());
}

}  // namespace graphfeed
