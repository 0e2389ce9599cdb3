#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace graphfeed {

// The values are those of RegisterLoaderRequest.Split.
enum class Split { kLocal = 0, kGlobal = 1, kNone = 2 };

// Which seeds a rank gets at each step of each epoch.
struct SeedSchedule {
  uint64_t total_seeds = 0;
  uint64_t batch_size = 1;
  uint64_t rank = 0;
  uint64_t world_size = 1;
  Split split = Split::kLocal;
  bool shuffle = false;
  bool drop_last = false;

  // The same on every rank, unless the split is kNone.
  uint64_t steps() const;
  uint64_t dropped_seeds() const;
  uint64_t global_size(uint64_t step) const;

  // Whether this rank stores only part of the seeds, and how many it stores.
  bool keeps_some() const { return split == Split::kLocal && world_size > 1; }
  uint64_t kept_seeds() const;

  // A step's seeds, as row numbers among the `kept` seeds. `key` is the epoch's shuffle key.
  std::vector<uint64_t> select(uint64_t kept, uint64_t key, uint64_t step) const;

 private:
  uint64_t seeds_per_step() const;
};

// Decides which seeds this rank stores. Call keeps() with the partition of each seed in turn.
class SeedFilter {
 public:
  // `counts` is the number of seeds in each partition. It is read only if schedule.keeps_some().
  SeedFilter(const SeedSchedule& schedule, std::vector<uint64_t> counts);

  bool keeps(uint32_t part) { return next_.empty() || next_[part]++ - first_ < count_; }

 private:
  // Each partition's next position, were the seeds sorted by partition.
  std::vector<uint64_t> next_;
  uint64_t first_ = 0;
  uint64_t count_;
};

}  // namespace graphfeed
