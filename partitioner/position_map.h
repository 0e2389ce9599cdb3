#pragma once

#include <array>
#include <bit>

#include "graphfeed/partitioner/edge_merge.h"

namespace graphfeed {

// Maps an edge's position before a Splice to its position afterwards. A lookup takes two reads and
// no branch, because positions are looked up in random order.
class PositionMap {
 public:
  static constexpr uint64_t kRemoved = uint64_t{1} << 62;  // Removed edges map to this or more.

  PositionMap(const Splice& splice, uint64_t earlier_count, const Workspace& workspace)
      : blocks_(workspace.allocate<Block>(earlier_count / kBlock + 1, "the edges' positions")) {
    uint64_t next = 0;
    for (const auto& [first, kept, added] : splice.steps) {
      if (kept > 0) {
        shift_from(first, next - first);
        shift_from(first + kept, kRemoved);
      }
      next += kept + added;
    }
    for (uint64_t before = 0; Block& block : blocks_)
      block.before = std::exchange(before, before + std::popcount(block.changes));
  }

  uint64_t operator()(uint64_t position) const {
    return position + shifts_[shift_index(blocks_[position / kBlock], position)];
  }

  // Maps positions in place. Each of the two reads has its own loop, so its cache misses overlap.
  void move_all(std::span<uint64_t> positions) const {
    std::array<Block, 256> own;
    for (size_t first = 0; first < positions.size(); first += own.size()) {
      const auto run = positions.subspan(first, std::min(own.size(), positions.size() - first));
      for (size_t i = 0; i < run.size(); ++i) own[i] = blocks_[run[i] / kBlock];
      for (size_t i = 0; i < run.size(); ++i) own[i].before = shift_index(own[i], run[i]);
      for (size_t i = 0; i < run.size(); ++i) run[i] += shifts_[own[i].before];
    }
  }

 private:
  static constexpr uint64_t kBlock = 64;

  struct Block {
    uint64_t changes;  // A bit for each position at which the shift changes.
    uint64_t before;   // How many changes earlier blocks have.
  };

  static uint64_t shift_index(const Block& block, uint64_t position) {
    return block.before + std::popcount(block.changes << (kBlock - 1 - position % kBlock));
  }

  void shift_from(uint64_t position, uint64_t shift) {
    uint64_t& changes = blocks_[position / kBlock].changes;
    const uint64_t bit = uint64_t{1} << position % kBlock;
    if (changes & bit) shifts_.pop_back();
    changes |= bit;
    shifts_.push_back(shift);
  }

  LargeVector<Block> blocks_;
  LargeVector<uint64_t> shifts_{kRemoved};
};

}  // namespace graphfeed
