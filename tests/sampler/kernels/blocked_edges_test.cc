#include "graphfeed/sampler/kernels/blocked_edges.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "graphfeed/common/random.h"

namespace graphfeed {
namespace {

class BlockedEdgesTest : public testing::Test {
 protected:
  void reset(std::vector<uint64_t> new_weights) {
    weights = std::move(new_weights);
    sums.resize(weights.size());
    std::partial_sum(weights.begin(), weights.end(), sums.begin());
    is_blocked.assign(weights.size(), false);
    edges.reset(sums);
  }

  void add(Gap gap) {
    for (uint64_t i = 0; i < gap.size; ++i) is_blocked[gap.start + i] = true;
    edges.add(gap);
  }

  // Walks the list, and tries the first and the last point of each open edge.
  void expect_same_as_a_scan() const {
    uint64_t open = 0;
    for (uint64_t position = 0; position < weights.size(); ++position) {
      ASSERT_EQ(edges.contains(position), is_blocked[position]) << position;
      if (is_blocked[position] || weights[position] == 0) continue;
      ASSERT_EQ(edges.position_at(open), position);
      open += weights[position];
      ASSERT_EQ(edges.position_at(open - 1), position);
    }
    ASSERT_EQ(edges.open_weight(), open);
  }

  std::vector<uint64_t> weights;
  std::vector<uint64_t> sums;
  std::vector<bool> is_blocked;
  BlockedEdges edges;
};

TEST_F(BlockedEdgesTest, RunsInAnyOrderAgreeWithAScanUntilNothingIsOpen) {
  auto random = [draws = uint64_t{0}]() mutable { return derive(1, draws++); };
  for (int round = 0; round < 200; ++round) {
    std::vector<uint64_t> drawn(1 + random() % 100);
    for (uint64_t& weight : drawn) weight = random() % 4;
    reset(drawn);
    std::vector<Gap> gaps;
    for (uint64_t start = 0; start < drawn.size(); start += gaps.back().size)
      gaps.push_back({start, std::min<uint64_t>(1 + random() % 4, drawn.size() - start)});
    const Permutation order(gaps.size(), random());
    ASSERT_NO_FATAL_FAILURE(expect_same_as_a_scan());
    for (uint64_t i = 0; i < gaps.size(); ++i) {
      add(gaps[order(i)]);
      ASSERT_NO_FATAL_FAILURE(expect_same_as_a_scan()) << "round " << round;
    }
  }
}

TEST_F(BlockedEdgesTest, WeightsThatFillSixtyFourBitsStayExact) {
  constexpr uint64_t kHalf = uint64_t{1} << 63;
  reset({1, kHalf, 1, kHalf - 4, 1});
  for (const uint64_t position : {3, 0, 1}) {
    add({position, 1});
    expect_same_as_a_scan();
  }
}

// A tree that did not balance itself would be a list here, and overflow the stack or the timeout.
TEST_F(BlockedEdgesTest, HalfAMillionRunsInRisingOrderAgreeWithAScan) {
  reset(std::vector<uint64_t>(1'000'000, 3));
  for (uint64_t position = 0; position < weights.size(); position += 2) add({position, 1});
  expect_same_as_a_scan();
}

}  // namespace
}  // namespace graphfeed
