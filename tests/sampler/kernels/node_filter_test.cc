#include "graphfeed/sampler/kernels/node_filter.h"

#include <gtest/gtest.h>

#include <vector>

namespace graphfeed {
namespace {

template <typename Index>
void expect_selection(uint64_t size, uint64_t trial, SimdLevel level) {
  std::vector<uint64_t> words(uint64_t{1} << trial % 12);
  for (uint64_t i = 0; i < words.size(); ++i)
    words[i] = trial % 5 == 0 ? UINT64_MAX : derive(trial, i) & derive(i, trial);
  const NodeFilter filter(words);
  const uint64_t offset = NodeFilter::offset_of(trial);
  std::vector<Index> nodes(size);
  std::vector<uint32_t> expected;
  for (uint32_t i = 0; i < size; ++i) {
    nodes[i] = static_cast<Index>(derive(size, i));
    if (filter.passes(nodes[i], offset)) expected.push_back(i);
  }
  NodeFilter::Positions positions;
  const uint32_t count = filter.select<Index>(nodes, offset, level, positions);
  EXPECT_EQ(std::vector(positions.begin(), positions.begin() + count), expected);
}

TEST(NodeFilter, EveryVectorPathSelectsTheNodesThatPass) {
  for (int level = 0; level <= static_cast<int>(best_simd_level()); ++level) {
    for (uint64_t trial = 0; trial < 60; ++trial) {
      for (const uint64_t size : {trial, NodeFilter::kMostAtOnce - trial}) {
        expect_selection<uint32_t>(size, trial, static_cast<SimdLevel>(level));
        expect_selection<uint64_t>(size, trial, static_cast<SimdLevel>(level));
      }
    }
  }
}

}  // namespace
}  // namespace graphfeed
