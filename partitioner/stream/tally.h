#pragma once

#include <bit>
#include <span>

#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// Sums weights by key, for one node after another. It uses only as much of its hash table as the
// node needs, so that for most nodes the table stays in the L1 cache.
class Tally {
 public:
  struct Sum {
    uint32_t key;
    uint32_t slot;
    uint64_t weight;
  };

  Tally(const Workspace& workspace, uint64_t most_keys)
      : most_keys_(most_keys),
        table_(workspace.allocate<Sum>(slots_for(most_keys), "the neighbours of one node")),
        sums_(workspace.allocate<Sum>(most_keys + 1, "the neighbours of one node")) {}

  // Call it before the first `add` of each node.
  void start(uint64_t additions) {
    const uint64_t slots = slots_for(std::min(additions, most_keys_));
    mask_ = slots - 1;
    shift_ = 64 - std::countr_zero(slots);
    count_ = 0;
  }

  // `weight` is above 0. Whether a key is new is hard to predict, so no branch depends on it.
  void add(uint32_t key, uint64_t weight) {
    uint64_t slot = key * uint64_t{0x9e3779b97f4a7c15} >> shift_;
    while (std::min<uint64_t>(table_[slot].weight, table_[slot].key ^ key) != 0) [[unlikely]]
      slot = (slot + 1) & mask_;
    Sum& sum = table_[slot];
    sums_[count_].slot = slot;
    count_ += sum.weight == 0;
    sum.key = key;
    sum.weight += weight;
  }

  // Returns the sums in order of first appearance. Call it after the last `add` of each node.
  std::span<const Sum> finish() {
    for (Sum& sum : std::span(sums_).first(count_)) sum = std::exchange(table_[sum.slot], {});
    return std::span(sums_).first(count_);
  }

 private:
  // Sparse for few keys, where collisions cost more than space does.
  static uint64_t slots_for(uint64_t keys) {
    return std::bit_ceil(std::max<uint64_t>(2 * keys, 1024));
  }

  uint64_t most_keys_;
  LargeVector<Sum> table_;
  LargeVector<Sum> sums_;
  uint64_t mask_ = 0;
  int shift_ = 0;
  size_t count_ = 0;
};

}  // namespace graphfeed
