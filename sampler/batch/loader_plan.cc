#include "graphfeed/sampler/batch/loader_plan.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/random.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/batch/batch_nodes.h"
#include "graphfeed/sampler/batch/expansion.h"

namespace graphfeed {
namespace {

constexpr uint64_t kMaxBatchNegatives = 1 << 28;
constexpr uint64_t kMaxBatchWalkNodes = uint64_t{1} << 31;

enum Purpose : uint64_t {
  kShuffle = 0,
  kDraw = 1,
  kLayer = 2,
  kNegative = 3,
  kPool = 4,
  kOutDraw = 5,
  kWalk = 6
};

uint64_t epoch_key(uint64_t seed, Purpose purpose, uint64_t epoch) {
  return derive(derive(mix(seed), purpose), epoch);
}

// For how many steps a source keeps its random number under LABOR.
uint64_t drift_period(const v1::RegisterLoaderRequest& options) {
  return std::max<int64_t>(options.labor_drift(), 1);
}

}  // namespace

uint64_t LoaderPlan::shuffle_key(uint64_t epoch) const {
  return epoch_key(options.seed(), kShuffle, epoch);
}

uint64_t LoaderPlan::draw_key(uint64_t epoch, uint64_t step, uint32_t hop,
                              Adjacency adjacency) const {
  const uint64_t key = epoch_key(options.seed(), adjacency.is_out ? kOutDraw : kDraw, epoch);
  return derive(derive(derive(key, step), hop), adjacency.relation);
}

uint64_t LoaderPlan::walk_key(uint64_t epoch, uint64_t step, uint32_t hop) const {
  return derive(derive(epoch_key(options.seed(), kWalk, epoch), step), hop);
}

uint64_t LoaderPlan::layer_key(uint64_t epoch, uint64_t step, uint32_t hop,
                               uint32_t source_type) const {
  const uint64_t period = step / drift_period(options);
  return derive(derive(derive(epoch_key(options.seed(), kLayer, epoch), period), hop), source_type);
}

LayerDrift LoaderPlan::layer_drift(uint64_t epoch, uint64_t step, uint32_t hop,
                                   uint32_t source_type) const {
  const uint64_t steps = drift_period(options);
  if (step % steps == 0) return {};
  return {layer_key(epoch, step + steps, hop, source_type),
          static_cast<uint32_t>((step % steps << 32) / steps)};
}

uint64_t LoaderPlan::negative_key(uint64_t epoch, uint64_t step, uint32_t relation) const {
  const uint64_t key = derive(derive(epoch_key(options.seed(), kNegative, epoch), step), relation);
  // Ranks that bring their own seeds all have the same input positions, so mix in the rank.
  return options.split() == v1::RegisterLoaderRequest::NONE ? derive(key, options.rank()) : key;
}

uint64_t LoaderPlan::pool_key(uint64_t epoch, uint64_t step, uint32_t destination_type) const {
  return derive(derive(derive(epoch_key(options.seed(), kPool, epoch), step), destination_type),
                options.rank());
}

SeedSchedule LoaderPlan::schedule() const {
  return {total_seeds,
          static_cast<uint64_t>(options.batch_size()),
          static_cast<uint64_t>(options.rank()),
          static_cast<uint64_t>(options.world_size()),
          static_cast<Split>(options.split()),
          options.shuffle(),
          options.drop_last()};
}

SeedExtras LoaderPlan::seed_extras() const {
  const bool given = options.negatives().mode() == v1::NegativeRule::GIVEN;
  return {links.from_pairs(), timed(), given ? batch.negatives : 0};
}

void LoaderPlan::check_seed_count(const Schema& schema, uint64_t seeds, const char* what) const {
  for (const NodeTypeSchema& type : schema.node_types) {
    const uint64_t most = (uint64_t{1} << kSeedAndNodeBits) >> std::bit_width(type.count);
    if (per_seed() && seeds > most)
      refuse("{} is {} (valid with {}: at most {})", what, seeds, timed() ? "time" : "disjoint",
             most);
  }
  const uint64_t walked = saturating_multiply(
      saturating_multiply(seeds, options.walks().walks_per_seed()), batch.walk_length + 1);
  if (walked > kMaxBatchWalkNodes) {
    refuse("{} times walks_per_seed times (length + 1) is {} (valid: at most {})", what, walked,
           kMaxBatchWalkNodes);
  }
  const bool each_has_its_own = !batch.shared_negatives || options.negatives().strict();
  if (each_has_its_own && seeds * batch.negatives > kMaxBatchNegatives) {
    refuse("negatives: k times {} is {} (valid: at most {})", what, seeds * batch.negatives,
           kMaxBatchNegatives);
  }
}

void LoaderPlan::bound_new_nodes(const Schema& schema, uint32_t type, uint64_t count,
                                 BatchExtents& extents) const {
  extents.nodes[type] =
      std::min(saturating_add(extents.nodes[type], count),
               saturating_multiply(schema.node_types[type].count, copies(extents.seeds)));
}

BatchExtents LoaderPlan::extents(const Schema& schema) const {
  const uint64_t seeds = std::min<uint64_t>(options.batch_size(), total_seeds);
  const uint64_t negatives =
      saturating_multiply(batch.shared_negatives ? 1 : seeds, batch.negatives);
  BatchExtents extents{
      seeds, std::vector(schema.node_types.size(), batch.links ? 2 * seeds + negatives : seeds)};
  expansion_of(options).bound(schema, *this, extents);
  return extents;
}

uint64_t LoaderPlan::usual_batch_nodes(const Schema& schema) const {
  LoaderPlan uniform = *this;
  if (options.strategy() == v1::LABOR) uniform.options.set_strategy(v1::UNIFORM);
  uint64_t sum = 0;
  for (const uint64_t nodes : uniform.extents(schema).nodes) sum = saturating_add(sum, nodes);
  return sum;
}

v1::LoaderPlan to_message(const LoaderPlan& plan) {
  // Binding every member makes this fail to compile when a member is added but not converted.
  const auto& [options, batch, fanouts, total_seeds, view, links, expansion] = plan;
  v1::LoaderPlan message;
  *message.mutable_options() = options;
  *message.mutable_batch_schema() = to_message(batch);
  for (const auto& hop : fanouts) message.mutable_fanouts()->Add(hop.begin(), hop.end());
  message.set_total_seeds(total_seeds);
  *message.mutable_view() = view;
  *message.mutable_links() = links;
  *message.mutable_expansion() = expansion;
  return message;
}

LoaderPlan from_message(const v1::LoaderPlan& message) {
  LoaderPlan plan{message.options(),
                  from_message(message.batch_schema()),
                  {},
                  message.total_seeds(),
                  message.view(),
                  message.links(),
                  message.expansion()};
  const auto relations = std::ssize(plan.batch.edge_features);
  for (auto next = message.fanouts().begin(); plan.fanouts.size() < plan.batch.hops;
       next += relations)
    plan.fanouts.emplace_back(next, next + relations);
  return plan;
}

}  // namespace graphfeed
