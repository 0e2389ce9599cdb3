#include "graphfeed/sampler/batch/seed_schedule.h"

#include <algorithm>
#include <numeric>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/random.h"

namespace graphfeed {

// Ranks' shares differ by at most one seed, so all but the last step are full on every rank.
uint64_t SeedSchedule::seeds_per_step() const {
  return saturating_multiply(batch_size, split == Split::kNone ? 1 : world_size);
}

uint64_t SeedSchedule::steps() const {
  return drop_last ? total_seeds / seeds_per_step() : divide_up(total_seeds, seeds_per_step());
}

uint64_t SeedSchedule::dropped_seeds() const {
  return drop_last ? total_seeds % seeds_per_step() : 0;
}

uint64_t SeedSchedule::global_size(uint64_t step) const {
  return std::min(seeds_per_step(), total_seeds - step * seeds_per_step());
}

uint64_t SeedSchedule::kept_seeds() const {
  if (!keeps_some()) return total_seeds;
  return even_run_start(total_seeds, world_size, rank + 1) -
         even_run_start(total_seeds, world_size, rank);
}

SeedFilter::SeedFilter(const SeedSchedule& schedule, std::vector<uint64_t> counts)
    : count_(schedule.kept_seeds()) {
  if (!schedule.keeps_some()) return;
  next_ = std::move(counts);
  std::exclusive_scan(next_.begin(), next_.end(), next_.begin(), uint64_t{0});
  first_ = even_run_start(schedule.total_seeds, schedule.world_size, schedule.rank);
}

std::vector<uint64_t> SeedSchedule::select(uint64_t kept, uint64_t key, uint64_t step) const {
  const bool dealt = split == Split::kGlobal;
  const Permutation permutation(kept, derive(key, dealt ? 0 : rank));
  std::vector<uint64_t> rows;
  for (uint64_t own = step * batch_size; rows.size() < batch_size; ++own) {
    const uint64_t position = dealt ? own * world_size + rank : own;
    if (position >= kept) break;
    rows.push_back(shuffle ? permutation(position) : position);
  }
  return rows;
}

}  // namespace graphfeed
