#include "graphfeed/server/planning/loader_validation.h"

#include <algorithm>
#include <limits>

#include "graphfeed/common/feature_search.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/limits.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/sampler/batch/expansion.h"
#include "graphfeed/server/planning/device_cache_choice.h"
#include "graphfeed/server/planning/link_validation.h"
#include "graphfeed/server/planning/loader_contracts.h"
#include "graphfeed/server/planning/out_lists.h"
#include "graphfeed/server/planning/time_options.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;

constexpr int64_t kMaxBatchSize = std::numeric_limits<int32_t>::max();
constexpr int64_t kMaxLaborDrift = std::numeric_limits<int32_t>::max();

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

void check_order(const Request& request) {
  if (request.requests()) {
    if (request.seeds().empty() && request.links().empty() && request.batch_size() == 0 &&
        !request.shuffle() && !request.drop_last() && request.rank() == 0 &&
        request.world_size() == 0 && request.split() == Request::LOCAL)
      return;
    refuse("seeds, batch_size, shuffle, drop_last, rank, world_size and split are for loaders");
  }
  check_range("batch_size", request.batch_size(), 1, kMaxBatchSize);
  check_range("world_size", request.world_size(), 1, kMaxWorldSize);
  check_range("rank", request.rank(), 0, request.world_size() - 1);
}

void add_sampling_rule(const Schema& schema, const Request& request, LoaderPlan& plan) {
  plan.view.set_edge_mask(request.edge_mask());
  plan.view.set_weight(request.weight());
  plan.view.set_fingerprints(request.strategy() == v1::LABOR);
  add_times(schema, request, plan);

  const bool latest = request.strategy() == v1::LATEST;
  if (!plan.timed() && (latest || request.strict_time()))
    refuse("{} needs time", latest ? R"(strategy "latest")" : "strict_time");
  const char* clash = request.replace()           ? "replace"
                      : !request.weight().empty() ? "weight"
                      : plan.timed() && !latest   ? "time"
                                                  : nullptr;
  if (clash && (latest || request.strategy() == v1::LABOR))
    refuse(R"(strategy "{}" cannot be combined with {})", latest ? "latest" : "labor", clash);
  if (request.has_labor_drift()) {
    if (request.strategy() != v1::LABOR) refuse(R"(labor_drift needs strategy "labor")");
    check_range("labor_drift", request.labor_drift(), 1, kMaxLaborDrift);
  }
}

}  // namespace

LoaderPlan validate_loader(const PartitionBook& book, const Request& request) {
  const Schema& schema = book.schema();
  check_known(request);
  if (request.has_prefetch()) check_range("prefetch", request.prefetch(), 1, kMaxPrefetch);
  check_order(request);

  LoaderPlan plan{without_lists(request)};
  plan.options.set_name(short_name(request.name()));
  plan.options.set_job(short_name(request.job()));
  BatchSchema& batch = plan.batch;
  const size_t types = schema.node_types.size();
  const size_t relations = schema.relations.size();
  batch.blocks = request.layout() == Request::BLOCKS;
  batch.edge_ids = request.edge_ids();
  batch.links = !request.links().empty() || request.requests() == Request::LINK_REQUESTS;
  batch.widen = request.widen();
  batch.quantized = request.quantized();
  batch.disjoint = request.disjoint();
  batch.compressed = request.compressed();
  batch.features = resolve_features("features", schema, types, request.features());
  batch.labels = resolve_features("labels", schema, types, request.labels());
  batch.edge_features =
      resolve_features("edge_features", schema, relations, request.edge_features());
  batch.edge_labels = resolve_features("labels", schema, relations, request.edge_labels());
  add_sampling_rule(schema, request, plan);
  expansion_of(request).validate(schema, request, plan);
  validate_links(schema, request, plan);
  add_out_lists(book, request, plan);
  plan.check_seed_count(schema, request.batch_size(), "batch_size");

  if (request.has_max_batch_bytes()) {
    check_range("max_batch_bytes", request.max_batch_bytes(), 1,
                std::numeric_limits<int64_t>::max());
  } else if (plan.thins()) {
    refuse(R"(on_oversize "thin" needs max_batch_bytes)");
  }
  if (const uint64_t budget = request.device_cache_bytes())
    batch.cached_rows = count_device_cache_rows(schema, batch, budget);
  check_expectations(schema, batch, request);
  return plan;
}

}  // namespace graphfeed
