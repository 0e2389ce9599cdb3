#include "graphfeed/sampler/rows/disk/residency_plan.h"

#include <gtest/gtest.h>

namespace graphfeed {
namespace {

using Shares = std::vector<uint32_t>;

ColumnNeeds needs_of(uint64_t bytes, double first_half, double second_half) {
  ColumnNeeds needs{bytes};
  for (uint32_t band = 0; band < kBands; ++band)
    needs.rows[band] = band < kBands / 2 ? first_half : second_half;
  return needs;
}

TEST(ResidencyPlans, MemoryGoesWhereAByteSparesTheMostReads) {
  const std::vector columns{needs_of(6400, 9, 1), needs_of(64, 1, 1), needs_of(6400, 0, 0),
                            needs_of(0, 5, 5)};
  const ResidencyPlan plan(columns);
  EXPECT_EQ(plan.shares_within(32), (Shares{0, kWholeShare / 2, 0, 0}));
  EXPECT_EQ(plan.shares_within(64 + 1600), (Shares{kWholeShare / 4, kWholeShare, 0, 0}));
  EXPECT_EQ(plan.shares_within(1'000'000), (Shares{kWholeShare, kWholeShare, 0, 0}));
  EXPECT_EQ(columns[0].missed(kWholeShare / 4), 16 * 9 + 32);
}

TEST(ResidencyPlans, RowsFurtherOnAreWeighedWithThoseBeforeThem) {
  const std::vector columns{needs_of(6400, 0, 10), needs_of(6400, 6, 6)};
  const ResidencyPlan plan(columns);
  EXPECT_EQ(plan.shares_within(6400), (Shares{0, kWholeShare}));
  EXPECT_EQ(plan.bytes_for(1), 12800);
}

}  // namespace
}  // namespace graphfeed
