#include "graphfeed/partition_book/range_map.h"

#include <gtest/gtest.h>

namespace graphfeed {
namespace {

TEST(RangeMap, FindsBothEndsOfEveryPartitionAndSkipsEmptyOnes) {
  constexpr uint64_t kTwoTo31 = uint64_t{1} << 31;
  const std::vector<std::vector<uint64_t>> cases{
      {0, 1}, {0, 0, 3, 3, 3, 4, 4}, {0, 1, 2, kTwoTo31, kTwoTo31 + 1, 2 * kTwoTo31, 9 * kTwoTo31}};
  for (const auto& starts : cases) {
    const RangeMap ranges(starts);
    for (uint32_t part = 0; part + 1 < starts.size(); ++part) {
      if (ranges.size(part) == 0) continue;
      EXPECT_EQ(ranges.partition_of(starts[part]), part);
      EXPECT_EQ(ranges.partition_of(starts[part + 1] - 1), part);
    }
  }
}

}  // namespace
}  // namespace graphfeed
