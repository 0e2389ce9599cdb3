#pragma once

#include <span>

#include "graphfeed/partition_book/ids.h"

namespace graphfeed {

struct Seed {
  uint64_t index;           // Of the node or edge. For a pair, of its destination.
  uint32_t owner;           // The node type or relation.
  uint32_t input_position;  // Among the loader's seeds of this owner.
};

// The extra values that each of a loader's seeds has, stored as 64-bit words in this order.
struct SeedExtras {
  bool source = false;
  bool time = false;
  uint64_t negatives = 0;

  uint64_t time_at() const { return source; }
  uint64_t negatives_at() const { return time_at() + time; }
  uint64_t words() const { return negatives_at() + negatives; }
};

// Reads the seeds that a rank stores in its ring: every Seed, followed by every seed's extras.
class SeedTable {
 public:
  SeedTable(std::span<const std::byte> bytes, SeedExtras extras)
      : extras_(extras),
        seeds_(reinterpret_cast<const Seed*>(bytes.data()),
               bytes.size() / (sizeof(Seed) + extras.words() * sizeof(uint64_t))),
        words_(reinterpret_cast<const uint64_t*>(seeds_.data() + seeds_.size())) {}

  uint64_t size() const { return seeds_.size(); }
  const Seed& operator[](uint64_t row) const { return seeds_[row]; }

  NodeIndex source(uint64_t row) const { return *words_of(row); }
  int64_t time(uint64_t row) const {
    return static_cast<int64_t>(words_of(row)[extras_.time_at()]);
  }
  std::span<const NodeIndex> negatives(uint64_t row) const {
    return {words_of(row) + extras_.negatives_at(), extras_.negatives};
  }

 private:
  const uint64_t* words_of(uint64_t row) const { return words_ + row * extras_.words(); }

  SeedExtras extras_;
  std::span<const Seed> seeds_;
  const uint64_t* words_;
};

}  // namespace graphfeed
