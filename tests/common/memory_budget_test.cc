#include "graphfeed/common/memory_budget.h"

#include "support/testing.h"
#include "support/threads.h"

namespace graphfeed {
namespace {

class MemoryBudgetTest : public testing::Test {
 protected:
  using Claim = MemoryBudget::Claim;
  using enum MemoryUse;

  MemoryBudget budget{{.total = 1600, .rings = 800}};
};

TEST_F(MemoryBudgetTest, AClaimIsCountedByUseAndJobUntilItIsDropped) {
  {
    Claim rings(budget, "a", kRings);
    Claim views(budget, "b", kViews);
    Claim cache(budget, "", kCaches);
    rings.grow(300, "a batch");
    rings.shrink(100);
    views.grow(50, "a view");
    cache.grow(7, "a cache");
    EXPECT_EQ(rings.bytes(), 200);
    EXPECT_EQ(budget.used()[kViews], 50);
    EXPECT_EQ(budget.used().total(), 257);
    EXPECT_EQ(budget.by_job().size(), 2);
    EXPECT_EQ(budget.by_job().at("a").total(), 200);
  }
  EXPECT_EQ(budget.used().total(), 0);
  EXPECT_TRUE(budget.by_job().empty());
}

TEST_F(MemoryBudgetTest, RingsAndSeedsShareALimitWithinTheTotal) {
  Claim rings(budget, "a", kRings);
  Claim seeds(budget, "a", kSeeds);
  Claim calls(budget, "a", kCalls);
  seeds.grow(300, "seeds");
  EXPECT_EQ(budget.room_for_rings(), 500);
  EXPECT_FALSE(rings.try_grow(501));
  calls.grow(1000, "a reply");
  EXPECT_EQ(budget.room_for_rings(), 300);
  EXPECT_FALSE(rings.try_grow(301));
  EXPECT_TRUE(rings.try_grow(300));
}

TEST_F(MemoryBudgetTest, ARefusalNamesTheLimitInTheWayAndTakesNothing) {
  Claim rings(budget, "a", kRings);
  Claim calls(budget, "a", kCalls);
  EXPECT_TRUE(fails_with(ErrorCode::kResourceExhausted, "a batch needs 801 more bytes of ring",
                         [&] { rings.grow(801, "a batch"); }));
  calls.grow(1500, "a reply");
  EXPECT_TRUE(fails_with(ErrorCode::kResourceExhausted, "raise --memory",
                         [&] { rings.grow(101, "a batch"); }));
  EXPECT_FALSE(calls.try_grow(~uint64_t{0}));
  EXPECT_EQ(budget.used().total(), 1500);
}

TEST_F(MemoryBudgetTest, AJobWithinItsShareMayOverdrawByAnEighth) {
  Claim greedy(budget, "greedy", kRings);
  Claim modest(budget, "modest", kRings);
  greedy.grow(800, "batches");
  EXPECT_FALSE(greedy.try_grow(1));
  EXPECT_FALSE(modest.try_grow(101));
  EXPECT_TRUE(modest.try_grow(100));
  EXPECT_EQ(budget.room_for_rings(), 0);
}

TEST_F(MemoryBudgetTest, AnOverdraftEndsAtTheJobsShare) {
  Claim first(budget, "first", kRings);
  Claim second(budget, "second", kRings);
  first.grow(390, "batches");
  second.grow(410, "batches");
  EXPECT_FALSE(first.try_grow(11));
  EXPECT_TRUE(first.try_grow(10));
}

TEST_F(MemoryBudgetTest, TablesAndCachesNeverOverdraw) {
  Claim greedy(budget, "greedy", kViews);
  greedy.grow(1600, "a view");
  EXPECT_FALSE(Claim(budget, "modest", kTables).try_grow(1));
  EXPECT_FALSE(Claim(budget, "", kCaches).try_grow(1));
  EXPECT_TRUE(Claim(budget, "modest", kCalls).try_grow(1));
}

TEST_F(MemoryBudgetTest, SharesAreEvenAmongTheJobsThatHaveLoaders) {
  Claim rings(budget, "a", kRings);
  rings.grow(401, "batches");
  const Claim second_loader(budget, "a", kRings);
  const Claim without_loader(budget, "b", kCalls);
  EXPECT_FALSE(budget.is_over_share("a", "a"));
  EXPECT_TRUE(budget.is_over_share("a", "b"));
  {
    const Claim loader(budget, "b", kRings);
    EXPECT_TRUE(budget.is_over_share("a", "a"));
    EXPECT_FALSE(budget.is_over_share("b", "b"));
  }
  EXPECT_FALSE(budget.is_over_share("a", "a"));
  EXPECT_FALSE(budget.is_over_share("unknown", "unknown"));
}

TEST_F(MemoryBudgetTest, AJobWithoutLoadersHasTheShareThatOneWouldGiveIt) {
  const Claim loader(budget, "a", kRings);
  Claim calls(budget, "b", kCalls);
  calls.grow(800, "a reply");
  EXPECT_FALSE(budget.is_over_share("b", "b"));
  calls.grow(1, "a reply");
  EXPECT_TRUE(budget.is_over_share("b", "b"));
}

TEST_F(MemoryBudgetTest, TheReclaimerIsAskedOnlyIfItIsNeededAndCouldHelp) {
  std::optional<Claim> view;
  std::vector<std::string> asked;
  budget.set_reclaimer([&](const std::string& job, const std::function<bool()>& retry) {
    asked.push_back(job);
    view.reset();
    return retry();
  });
  Claim tables(budget, "b", kTables);
  Claim calls(budget, "a", kCalls);
  tables.grow(600, "a table");
  view.emplace(budget, "b", kViews).grow(900, "a view");
  calls.grow_reclaiming(100, "a reply");
  EXPECT_THROW(calls.grow_reclaiming(901, "a reply"), Error);
  EXPECT_TRUE(asked.empty());
  calls.grow_reclaiming(900, "a reply");
  EXPECT_EQ(asked, std::vector<std::string>{"a"});
  EXPECT_EQ(calls.bytes(), 1000);
}

TEST_F(MemoryBudgetTest, AClaimIsRefusedIfTheReclaimerFindsNoRoom) {
  budget.set_reclaimer([](const std::string&, const auto& retry) { return retry(); });
  Claim view(budget, "b", kViews);
  Claim calls(budget, "a", kCalls);
  view.grow(1600, "a view");
  EXPECT_TRUE(fails_with(ErrorCode::kResourceExhausted, "a reply needs 500",
                         [&] { calls.grow_reclaiming(500, "a reply"); }));
}

TEST_F(MemoryBudgetTest, ThreadsTogetherNeverPassTheOverdraftAndGiveAllBack) {
  run_together(6, [&](int thread) {
    const std::string job = std::to_string(thread % 3);
    for (int i = 0; i < 300; ++i) {
      Claim claim(budget, job, i % 2 == 0 ? kRings : kCalls);
      while (claim.try_grow(70)) {
        const MemoryBudget::Usage used = budget.used();
        ASSERT_LE(used.rings(), 900);
        ASSERT_LE(used.total(), 1800);
      }
      ASSERT_GE(budget.by_job().at(job).total(), claim.bytes());
    }
  });
  EXPECT_EQ(budget.used().total(), 0);
  EXPECT_TRUE(budget.by_job().empty());
}

}  // namespace
}  // namespace graphfeed
