#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

struct Seed {
  NodeIndex index;
  uint32_t type;
  uint32_t input_position;  // Among the loader's seeds of this type.
};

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

  // Of all the loader's seeds, those that this rank must keep, in their given order.
  std::vector<Seed> keep(std::vector<Seed> seeds, const PartitionBook& book) const;

  // A step's seeds, from those kept. `key` is the loader's random key for the epoch.
  std::vector<Seed> select(std::span<const Seed> kept, uint64_t key, uint64_t step) const;

 private:
  uint64_t seeds_per_step() const;
};

}  // namespace graphfeed
