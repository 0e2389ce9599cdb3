#include "graphfeed/sampler/batch/batch_seeds.h"

#include <algorithm>

namespace graphfeed {

BatchSeeds scheduled_seeds(const LoaderPlan& plan, const SeedTable& table, uint64_t epoch,
                           uint64_t step) {
  const SeedSchedule schedule = plan.schedule();
  BatchSeeds seeds{epoch, step, schedule.global_size(step)};
  for (const uint64_t row : schedule.select(table.size(), plan.shuffle_key(epoch), step)) {
    SeedGroup& group = seeds.groups[table[row].owner];
    group.indexes.push_back(table[row].index);
    group.input_positions.push_back(table[row].input_position);
    if (plan.links.from_pairs()) group.sources.push_back(table.source(row));
    if (plan.timed()) group.times.push_back(table.time(row));
    std::ranges::copy(table.negatives(row), std::back_inserter(group.negatives));
  }
  return seeds;
}

}  // namespace graphfeed
