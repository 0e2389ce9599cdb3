#include "graphfeed/common/random.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <set>

namespace graphfeed {
namespace {

TEST(Random, DeriveGivesSplitMix64sPublishedSequence) {
  EXPECT_EQ(derive(0, 0), 0xe220a8397b1dcdaf);
  EXPECT_EQ(derive(0, 1), 0x6e789e6aa1b965f4);
}

TEST(Permutation, IsABijectionAtEverySize) {
  for (const uint64_t size : {1, 2, 3, 63, 64, 65, 255, 257, 4097}) {
    const Permutation permutation(size, size);
    std::set<uint64_t> seen;
    for (uint64_t i = 0; i < size; ++i) seen.insert(permutation(i));
    EXPECT_EQ(seen.size(), size);
    EXPECT_EQ(*seen.rbegin(), size - 1);
  }
}

TEST(Permutation, GivesEachOrderOfThreeItemsEqually) {
  constexpr uint64_t kExpected = 210'000;  // 4.5 standard deviations are then under 1%.
  std::map<std::pair<uint64_t, uint64_t>, double> counts;
  for (uint64_t trial = 0; trial < 6 * kExpected; ++trial) {
    const Permutation permutation(3, derive(1, trial));
    ++counts[{permutation(0), permutation(1)}];
  }
  ASSERT_EQ(counts.size(), 6);
  for (const auto& [order, count] : counts)
    EXPECT_NEAR(count, kExpected, 4.5 * std::sqrt(kExpected));
}

}  // namespace
}  // namespace graphfeed
