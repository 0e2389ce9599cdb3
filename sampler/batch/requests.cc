#include "graphfeed/sampler/batch/requests.h"

#include <algorithm>
#include <numeric>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/sampler/batch/links.h"
#include "graphfeed/sampler/batch/seed_resolver.h"
#include "graphfeed/sampler/batch/seed_times.h"
#include "graphfeed/sampler/batch/view_features.h"
#include "graphfeed/sampler/rows/lookups.h"

namespace graphfeed {
namespace {

void add_excluded(const Cluster& cluster, const LoaderPlan& plan,
                  const v1::BatchRequest::Edges& given, std::vector<ExcludedEdge>& excluded) {
  const Schema& schema = cluster.book().schema();
  const uint32_t relation = schema.find_relation(from_message(given.relation()));
  const auto edges = find_edges(cluster, relation, rpc::unpack<uint64_t>(given.ids()));
  const auto [sources, destinations] = find_ends(cluster, relation, edges);
  const ViewFeatures features = find_view_features(schema, plan.view);
  const ViewFeatures::Relation& own = features.relations[relation];
  const auto has_times = [&](uint32_t other) { return features.relations[other].time.has_value(); };
  const v1::LinkPlan::Relation& copies = plan.links.relations(static_cast<int>(relation));
  // The edge's copies in related relations are matched by time, so its time must be known.
  if (!own.time && ((own.follows && has_times(*own.follows)) ||
                    std::ranges::any_of(copies.excluded_in(), has_times) ||
                    std::ranges::any_of(copies.excluded_reversed_in(), has_times))) {
    refuse("{}s have no times of their own; exclude their forward edges instead",
           schema.edge_noun(relation));
  }
  const std::vector<int64_t> times =
      own.time ? read_times(cluster, *features.time_scale,
                            {ColumnKind::kEdgeFeature, relation, *own.time}, edges)
               : std::vector<int64_t>(edges.size());
  for (size_t i = 0; i < edges.size(); ++i)
    excluded.push_back({relation, sources[i], destinations[i], times[i]});
}

}  // namespace

LoaderPlan plan_for_links(const Schema& schema, LoaderPlan plan, const v1::BatchRequest& request) {
  plan.links.set_from_pairs(are_pairs(request.links(), plan.batch));
  apply_link_request(schema, request, plan.batch);
  if (request.negatives_per_row() == 0) return plan;
  if (request.skip_unknown())
    refuse(
        R"(negative_pairs cannot be combined with unknown="skip", which would leave gaps in their rows)");
  for (const auto& links : request.links()) {
    if (links.has_negative_pairs() || plan.options.negatives().k() == 0) continue;
    refuse("negative_pairs take the place of all drawn negatives, so give some for {} too",
           from_message(links.relation()).to_string());
  }
  plan.options.mutable_negatives()->set_mode(v1::NegativeRule::GIVEN);
  return plan;
}

BatchSeeds requested_seeds(const Cluster& cluster, const LoaderPlan& plan,
                           const v1::BatchRequest& request) {
  check_known(request);
  if (plan.batch.links ? !request.seeds().empty() : !request.links().empty())
    refuse("the request's seeds must be {}", plan.batch.links ? "links" : "nodes");
  SeedResolver resolver(cluster, plan, request.skip_unknown());
  const auto add = [&](const auto& given) {
    if (given.has_mask() || given.all())
      refuse("a request lists its seeds; for a mask or for all, use a loader");
    resolver.add(given);
  };
  std::ranges::for_each(request.seeds(), add);
  std::ranges::for_each(request.links(), add);

  BatchSeeds seeds{request.epoch(), request.step(), 0, std::move(resolver.groups)};
  for (auto& [owner, group] : seeds.groups) {
    seeds.global_size += group.indexes.size();
    if (request.skip_unknown()) continue;
    group.input_positions.resize(group.indexes.size());
    std::iota(group.input_positions.begin(), group.input_positions.end(), 0);
  }
  plan.check_seed_count(cluster.book().schema(), seeds.global_size, "the number of seeds");
  for (const auto& edges : request.exclude_edges())
    within("exclude_edges", [&] { add_excluded(cluster, plan, edges, seeds.excluded); });
  return seeds;
}

}  // namespace graphfeed
