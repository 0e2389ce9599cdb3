#include "graphfeed/sampler/rows/hot_nodes.h"

#include <gtest/gtest.h>

#include <numeric>

namespace graphfeed {
namespace {

TEST(HotNodes, AreTheStartOfEachPartition) {
  const RangeMap ranges({0, 4, 10});
  const std::vector<uint32_t> nodes{9, 0, 6, 2, 4, 1};
  std::vector<int64_t> places(nodes.size());
  std::vector<uint32_t> others(nodes.size());
  others.resize(HotNodes(ranges, 5).split<uint32_t>(nodes, places.data(), others.data()));
  EXPECT_EQ(places, (std::vector<int64_t>{0, ~0, ~4, 1, ~2, ~1}));
  EXPECT_EQ(others, (std::vector<uint32_t>{9, 2}));
}

TEST(HotNodes, EveryPlaceLeadsBackToItsNodeAtAnyCount) {
  const RangeMap ranges({0, 0, 1, 8, 8, 9, 30, 30});
  std::vector<uint64_t> nodes(ranges.total());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::vector<int64_t> places(nodes.size());
  std::vector<uint64_t> others(nodes.size());
  for (uint64_t count = 0; count <= nodes.size(); ++count) {
    const HotNodes hot(ranges, count);
    EXPECT_EQ(hot.split<uint64_t>(nodes, places.data(), others.data()), nodes.size() - count);
    for (const uint64_t node : nodes)
      EXPECT_EQ(places[node] < 0 ? hot.at(~places[node]) : others[places[node]], node);
  }
}

}  // namespace
}  // namespace graphfeed
