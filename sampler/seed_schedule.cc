#include "graphfeed/sampler/seed_schedule.h"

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

std::vector<Seed> SeedSchedule::keep(std::vector<Seed> seeds, const PartitionBook& book) const {
  if (split != Split::kLocal || world_size == 1) return seeds;
  const auto partition_of = [&](const Seed& seed) {
    return book.node_ranges(seed.type).partition_of(seed.index);
  };
  // A counting sort by partition that moves nothing: it finds only where each seed would go.
  std::vector<uint64_t> next(book.manifest().partition_count + 1);
  for (const Seed& seed : seeds) ++next[partition_of(seed) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  const uint64_t begin = even_run_start(total_seeds, world_size, rank);
  const uint64_t end = even_run_start(total_seeds, world_size, rank + 1);
  std::vector<Seed> kept;
  for (const Seed& seed : seeds) {
    const uint64_t position = next[partition_of(seed)]++;
    if (position >= begin && position < end) kept.push_back(seed);
  }
  return kept;
}

std::vector<Seed> SeedSchedule::select(std::span<const Seed> kept, uint64_t key,
                                       uint64_t step) const {
  const bool dealt = split == Split::kGlobal;
  const Permutation permutation(kept.size(), derive(key, dealt ? 0 : rank));
  std::vector<Seed> seeds;
  for (uint64_t own = step * batch_size; seeds.size() < batch_size; ++own) {
    const uint64_t position = dealt ? own * world_size + rank : own;
    if (position >= kept.size()) break;
    seeds.push_back(kept[shuffle ? permutation(position) : position]);
  }
  return seeds;
}

}  // namespace graphfeed
