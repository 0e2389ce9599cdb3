#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "graphfeed/common/simd.h"
#include "graphfeed/partition_book/ids.h"

// Which of a node's in-edges to take, as positions in its list. A draw depends only on the key and
// the node's ID and degree, so whoever holds the node gives the same answer.
namespace graphfeed {

struct DrawRule {
  uint64_t key = 0;
  uint32_t fanout = 0;
  bool replace = false;
};

// Fills `positions`, which has `fanout` elements. The degree must be positive and, without
// replacement, at least the fanout. This defines the draw; draw_group() is the fast equivalent.
void draw_one(const DrawRule& rule, UserId node, uint64_t degree, std::span<uint64_t> positions);

inline constexpr uint32_t kGroupSize = 16;
// Floyd's method compares each draw with all earlier ones. Beyond this a hash set is quicker.
inline constexpr uint32_t kMaxGroupFanout = 64;

template <typename T>
using Lanes = std::array<T, kGroupSize>;

struct alignas(64) DrawGroup {
  Lanes<UserId> nodes;
  Lanes<uint32_t> degrees;
  std::array<Lanes<uint32_t>, kMaxGroupFanout> positions;
};

// Draws for a group of nodes at once, one in each vector lane. Without replacement, a node with no
// more edges than the fanout gets 0, 1, 2 and so on.
void draw_group(const DrawRule& rule, DrawGroup& group, SimdLevel level);

}  // namespace graphfeed
