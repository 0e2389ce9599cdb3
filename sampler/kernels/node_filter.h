#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "graphfeed/common/random.h"
#include "graphfeed/common/simd.h"

namespace graphfeed {

// Passes every node of a set and few others, and is small enough to send to other servers. Sets
// with different tags can share one.
class NodeFilter {
 public:
  // A list is tested this many nodes at a time, so that their positions stay in the first cache.
  static constexpr uint64_t kMostAtOnce = 2048;
  // How far select() prefetches. A list's first nodes are left to its caller.
  static constexpr uint64_t kNodesAhead = 256;
  using Positions = std::array<uint32_t, kMostAtOnce>;

  NodeFilter() = default;
  // Their number is a power of two.
  explicit NodeFilter(std::span<const uint64_t> words) : words_(words) {}

  explicit operator bool() const { return !words_.empty(); }
  std::span<const uint64_t> words() const { return words_; }

  static uint64_t offset_of(uint64_t tag) { return mix(tag); }
  static void add(std::span<uint64_t> words, uint64_t node, uint64_t offset) {
    words[(node + offset) / 64 & (words.size() - 1)] |= uint64_t{1} << (node + offset) % 64;
  }
  bool passes(uint64_t node, uint64_t offset) const {
    return words_[(node + offset) / 64 & (words_.size() - 1)] >> (node + offset) % 64 & 1;
  }
  // Writes the positions of the nodes that pass, and returns their number.
  template <typename Index>
  uint32_t select(std::span<const Index> nodes, uint64_t offset, SimdLevel level,
                  Positions& positions) const;

 private:
  std::span<const uint64_t> words_;
};

}  // namespace graphfeed
