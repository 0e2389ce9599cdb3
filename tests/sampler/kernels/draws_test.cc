#include "graphfeed/sampler/kernels/draws.h"

#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <vector>

#include "graphfeed/common/random.h"

namespace graphfeed {
namespace {

TEST(Draws, EveryVectorPathEqualsTheDefinition) {
  for (int level = 0; level <= static_cast<int>(best_simd_level()); ++level) {
    for (uint64_t trial = 0; trial < 512; ++trial) {
      const DrawRule rule{mix(trial), static_cast<uint32_t>(1 + trial % kMaxGroupFanout),
                          trial >= 256};
      DrawGroup group{};
      for (uint32_t lane = 0; lane < kGroupSize; ++lane) {
        group.nodes[lane] = static_cast<UserId>(derive(trial, lane) >> 1);
        group.degrees[lane] = lane < 8 ? rule.fanout + lane : 0xffffffff >> (3 * (lane - 8));
      }
      draw_group(rule, group, static_cast<SimdLevel>(level));
      for (uint32_t lane = 0; lane < kGroupSize; ++lane) {
        std::vector<uint64_t> expected(rule.fanout);
        draw_one(rule, group.nodes[lane], group.degrees[lane], expected);
        for (uint32_t i = 0; i < rule.fanout; ++i) ASSERT_EQ(group.positions[i][lane], expected[i]);
        if (!rule.replace) {
          ASSERT_EQ(std::set(expected.begin(), expected.end()).size(), rule.fanout);
        }
      }
    }
  }
}

// With 32 random bits, a degree of three quarters of 2^32 would favour every third position
// twofold.
TEST(Draws, HugeDegreesAreEven) {
  constexpr int64_t kExpected = 210'000;
  for (const uint64_t degree : {uint64_t{3} << 30, uint64_t{3} << 40}) {
    std::array<double, 3> by_third{};
    std::array<double, 3> by_remainder{};
    for (UserId node = 0; node < 3 * kExpected; ++node) {
      uint64_t position = 0;
      draw_one({7, 1, false}, node, degree, {&position, 1});
      ++by_third.at(position / (degree / 3));
      ++by_remainder[position % 3];
    }
    for (const double count : by_third) EXPECT_NEAR(count, kExpected, 4.5 * std::sqrt(kExpected));
    for (const double count : by_remainder)
      EXPECT_NEAR(count, kExpected, 4.5 * std::sqrt(kExpected));
  }
}

}  // namespace
}  // namespace graphfeed
