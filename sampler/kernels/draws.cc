#include "graphfeed/sampler/kernels/draws.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "graphfeed/common/random.h"
#include "graphfeed/sampler/kernels/scratch.h"

namespace graphfeed {
namespace {

// The positions drawn so far.
class PositionSet {
 public:
  explicit PositionSet(uint64_t capacity) : slots_(std::bit_ceil(2 * capacity), kEmpty) {}

  bool insert(uint64_t position) {
    for (uint64_t slot = mix(position);; ++slot) {
      uint64_t& held = slots_[slot & (slots_.size() - 1)];
      if (held == position) return false;
      if (held != kEmpty) continue;
      held = position;
      return true;
    }
  }

 private:
  static constexpr uint64_t kEmpty = std::numeric_limits<uint64_t>::max();
  Scratch<uint64_t> slots_;
};

// reduce() for a 32-bit bound, using only multiplications that vector units have.
[[gnu::always_inline]] inline uint32_t reduce_in_halves(uint64_t random, uint32_t bound) {
  const uint64_t low = static_cast<uint64_t>(static_cast<uint32_t>(random)) * bound;
  return ((random >> 32) * bound + (low >> 32)) >> 32;
}

// Plain loops over lanes, which the compiler vectorises for each caller's instruction set.
template <bool kVector>
[[gnu::always_inline]] inline void draw_lanes(DrawRule rule, DrawGroup& group) {
  const uint32_t growth = rule.replace ? 0 : 1;
  Lanes<uint64_t> keys;
  Lanes<uint32_t> first_bounds;
  for (uint32_t lane = 0; lane < kGroupSize; ++lane)
    keys[lane] = derive(rule.key, group.nodes[lane]);
  for (uint32_t lane = 0; lane < kGroupSize; ++lane) {
    const uint32_t least = growth * rule.fanout;
    first_bounds[lane] = std::max(group.degrees[lane], least) - least + growth;
  }
  for (uint32_t draw = 0; draw < rule.fanout; ++draw) {
    Lanes<uint32_t> drawn;
    for (uint32_t lane = 0; lane < kGroupSize; ++lane) {
      const uint64_t random = derive(keys[lane], draw);
      const uint32_t bound = first_bounds[lane] + growth * draw;
      drawn[lane] = kVector ? reduce_in_halves(random, bound) : reduce(random, bound);
    }
    Lanes<uint32_t> repeated{};
    for (uint32_t earlier = 0; earlier < growth * draw; ++earlier) {
#pragma GCC unroll 1
      for (uint32_t lane = 0; lane < kGroupSize; ++lane) {
        repeated[lane] |= -static_cast<uint32_t>(group.positions[earlier][lane] == drawn[lane]);
      }
    }
#pragma GCC unroll 1
    for (uint32_t lane = 0; lane < kGroupSize; ++lane) {
      const uint32_t highest = first_bounds[lane] + draw - 1;
      group.positions[draw][lane] = (highest & repeated[lane]) | (drawn[lane] & ~repeated[lane]);
    }
  }
}

#if defined(__x86_64__)
GRAPHFEED_AVX512 void draw_avx512(DrawRule rule, DrawGroup& group) {
  draw_lanes<true>(rule, group);
}
// AVX2 has no 64-bit multiply, so only the comparisons gain.
GRAPHFEED_AVX2 void draw_avx2(DrawRule rule, DrawGroup& group) { draw_lanes<false>(rule, group); }
#endif

}  // namespace

// Without replacement this is Floyd's method: one draw per position, whatever the degree.
void draw_one(const DrawRule& rule, UserId node, uint64_t degree, std::span<uint64_t> positions) {
  const uint64_t key = derive(rule.key, node);
  if (rule.replace) {
    for (uint32_t draw = 0; draw < rule.fanout; ++draw) {
      positions[draw] = reduce(derive(key, draw), degree);
    }
    return;
  }
  PositionSet taken(rule.fanout);
  for (uint32_t draw = 0; draw < rule.fanout; ++draw) {
    const uint64_t highest = degree - rule.fanout + draw;
    positions[draw] = reduce(derive(key, draw), highest + 1);
    if (!taken.insert(positions[draw])) taken.insert(positions[draw] = highest);
  }
}

void draw_group(const DrawRule& rule, DrawGroup& group, [[maybe_unused]] SimdLevel level) {
#if defined(__x86_64__)
  if (level == SimdLevel::kAvx512) return draw_avx512(rule, group);
  if (level == SimdLevel::kAvx2) return draw_avx2(rule, group);
#endif
  draw_lanes<false>(rule, group);
}

}  // namespace graphfeed
