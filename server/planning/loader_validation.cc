#include "graphfeed/server/planning/loader_validation.h"

#include <algorithm>
#include <limits>

#include "graphfeed/common/feature_search.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/limits.h"
#include "graphfeed/sampler/batch/batch_nodes.h"
#include "graphfeed/sampler/batch/view_features.h"
#include "graphfeed/server/planning/device_cache_choice.h"
#include "graphfeed/server/planning/link_validation.h"
#include "graphfeed/server/planning/loader_contracts.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;

constexpr int kMaxHops = 32;
constexpr int64_t kMaxBatchSize = std::numeric_limits<int32_t>::max();

uint64_t in_range(const char* option, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most)
    refuse("{} is {} (valid: {} to {})", option, value, least, most);
  return value;
}

std::vector<FoundFeature> find_features(const Schema& schema, const Request::NodeFeature& wanted) {
  return find_node_features(schema, wanted.node_type(), wanted.name());
}

std::vector<FoundFeature> find_features(const Schema& schema, const Request::EdgeFeature& wanted) {
  return find_edge_features(schema, from_message(wanted.relation()), wanted.name());
}

template <typename Wanted>
BatchSchema::FeatureLists resolve_features(const char* option, const Schema& schema, size_t owners,
                                           const Wanted& wanted) {
  BatchSchema::FeatureLists lists(owners);
  within(option, [&] {
    for (const auto& one : wanted) {
      for (const auto& [owner, feature] : find_features(schema, one)) {
        if (std::ranges::count(lists[owner], feature) == 0) lists[owner].push_back(feature);
      }
    }
  });
  return lists;
}

using FanoutList = google::protobuf::RepeatedField<int64_t>;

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

void add_sampling_rule(const Schema& schema, const Request& request, LoaderPlan& plan) {
  if (!v1::SamplingStrategy_IsValid(request.strategy()))
    refuse("this server does not know the strategy; upgrade it");
  plan.strategy = static_cast<Strategy>(request.strategy());
  plan.strict_time = request.strict_time();
  plan.view.set_edge_mask(request.edge_mask());
  plan.view.set_time(request.time());
  plan.view.set_weight(request.weight());
  plan.view.set_fingerprints(plan.strategy == Strategy::kLabor);
  if (const auto stored = find_view_features(schema, plan.view).time_dtype) {
    plan.batch.time_dtype = stored == DType::kInt64 ? DType::kInt64 : DType::kFloat64;
  }

  const bool latest = plan.strategy == Strategy::kLatest;
  if (!plan.timed() && (latest || plan.strict_time))
    refuse("{} needs time", latest ? R"(strategy "latest")" : "strict_time");
  const char* clash = plan.replace                ? "replace"
                      : !request.weight().empty() ? "weight"
                      : plan.timed() && !latest   ? "time"
                                                  : nullptr;
  if (clash && plan.strategy != Strategy::kUniform)
    refuse(R"(strategy "{}" cannot be combined with {})", latest ? "latest" : "labor", clash);
  for (const NodeTypeSchema& type : schema.node_types) {
    const uint64_t most = (uint64_t{1} << kSeedAndNodeBits) >> std::bit_width(type.count);
    if (plan.timed() && plan.schedule.batch_size > most)
      refuse("batch_size is {} (valid with time: at most {})", plan.schedule.batch_size, most);
  }
}

void add_size_bound(const Request& request, LoaderPlan& plan) {
  if (!Request::Oversize_IsValid(request.on_oversize()))
    refuse("this server does not know the value of on_oversize; upgrade it");
  plan.thin = request.on_oversize() == Request::THIN;
  if (request.has_max_batch_bytes()) {
    plan.max_batch_bytes = in_range("max_batch_bytes", request.max_batch_bytes(), 1,
                                    std::numeric_limits<int64_t>::max());
  } else if (plan.thin) {
    refuse(R"(on_oversize "thin" needs max_batch_bytes)");
  }
}

}  // namespace

LoaderPlan validate_loader(const Schema& schema, const Request& request) {
  if (!Request::Layout_IsValid(request.layout()) || !Request::Split_IsValid(request.split())) {
    refuse("this server does not know the layout or the split; upgrade it");
  }
  if (request.has_prefetch()) in_range("prefetch", request.prefetch(), 1, kMaxPrefetch);

  LoaderPlan plan{.replace = request.replace(), .seed = request.seed()};
  plan.schedule = {.batch_size = in_range("batch_size", request.batch_size(), 1, kMaxBatchSize),
                   .world_size = in_range("world_size", request.world_size(), 1, kMaxWorldSize),
                   .split = static_cast<Split>(request.split()),
                   .shuffle = request.shuffle(),
                   .drop_last = request.drop_last()};
  plan.schedule.rank = in_range("rank", request.rank(), 0, request.world_size() - 1);
  plan.fanouts = within("fanouts", [&] { return resolve_fanouts(schema, request); });
  const size_t types = schema.node_types.size();
  plan.batch = {
      static_cast<uint32_t>(plan.fanouts.size()),
      request.layout() == Request::BLOCKS,
      request.edge_ids(),
      resolve_features("features", schema, types, request.features()),
      resolve_features("labels", schema, types, request.labels()),
      resolve_features("edge_features", schema, schema.relations.size(), request.edge_features()),
      !request.links().empty(),
      resolve_features("labels", schema, schema.relations.size(), request.edge_labels())};
  add_sampling_rule(schema, request, plan);
  validate_links(schema, request, plan);
  add_size_bound(request, plan);
  plan.batch.widen = request.widen();
  if (const uint64_t budget = request.device_cache_bytes())
    plan.batch.cached_rows = count_device_cache_rows(schema, plan.batch.features, budget);
  check_expectations(schema, plan.batch, request);
  return plan;
}

}  // namespace graphfeed
