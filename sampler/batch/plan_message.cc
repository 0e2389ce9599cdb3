#include "graphfeed/sampler/batch/plan_message.h"

namespace graphfeed {

v1::LoaderPlan to_message(const LoaderPlan& plan) {
  v1::LoaderPlan message;
  *message.mutable_batch_schema() = to_message(plan.batch);
  for (const auto& hop : plan.fanouts) message.mutable_fanouts()->Add(hop.begin(), hop.end());
  message.set_replace(plan.replace);
  message.set_seed(plan.seed);
  const SeedSchedule& schedule = plan.schedule;
  message.set_total_seeds(schedule.total_seeds);
  message.set_batch_size(schedule.batch_size);
  message.set_rank(schedule.rank);
  message.set_world_size(schedule.world_size);
  message.set_split(static_cast<v1::RegisterLoaderRequest::Split>(schedule.split));
  message.set_shuffle(schedule.shuffle);
  message.set_drop_last(schedule.drop_last);
  *message.mutable_view() = plan.view;
  message.set_strategy(static_cast<v1::SamplingStrategy>(plan.strategy));
  message.set_strict_time(plan.strict_time);
  *message.mutable_links() = plan.links;
  if (plan.max_batch_bytes) message.set_max_batch_bytes(*plan.max_batch_bytes);
  message.set_thin(plan.thin);
  return message;
}

LoaderPlan from_message(const v1::LoaderPlan& message) {
  LoaderPlan plan{.batch = from_message(message.batch_schema()),
                  .replace = message.replace(),
                  .seed = message.seed(),
                  .schedule = {message.total_seeds(), message.batch_size(), message.rank(),
                               message.world_size(), static_cast<Split>(message.split()),
                               message.shuffle(), message.drop_last()},
                  .view = message.view(),
                  .strategy = static_cast<Strategy>(message.strategy()),
                  .strict_time = message.strict_time(),
                  .links = message.links(),
                  .thin = message.thin()};
  if (message.has_max_batch_bytes()) plan.max_batch_bytes = message.max_batch_bytes();
  const auto relations = std::ssize(plan.batch.edge_features);
  for (auto next = message.fanouts().begin(); plan.fanouts.size() < plan.batch.hops;
       next += relations) {
    plan.fanouts.emplace_back(next, next + relations);
  }
  return plan;
}

}  // namespace graphfeed
