#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "graphfeed/common/random.h"
#include "graphfeed/common/simd.h"

namespace graphfeed {

// A bit filter that passes every node of a set and few others, and is small enough to send to other
// servers. Sets with different tags can share one filter.
class NodeFilter {
 public:
  // The most nodes per call of select(), so that their positions stay in the L1 cache.
  static constexpr uint64_t kMostAtOnce = 2048;
  // How far ahead select() prefetches. The caller prefetches a list's first nodes.
  static constexpr uint64_t kNodesAhead = 256;
  using Positions = std::array<uint32_t, kMostAtOnce>;

  NodeFilter() = default;
  // The number of words must be a power of two.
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
