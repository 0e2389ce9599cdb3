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

  // Which of all the loader's seeds this rank must keep, given each one's partition.
  std::vector<bool> keep(std::span<const uint16_t> partitions) const;

  // A step's seeds, as rows among the `kept`. `key` is the loader's random key for the epoch.
  std::vector<uint64_t> select(uint64_t kept, uint64_t key, uint64_t step) const;

 private:
  uint64_t seeds_per_step() const;
};

}  // namespace graphfeed
