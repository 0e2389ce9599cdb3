#include "graphfeed/common/work_context.h"

#include "graphfeed/common/parallel.h"
#include "support/fake_work.h"
#include "support/testing.h"
#include "support/threads.h"

namespace graphfeed {
namespace {

class WorkContextTest : public testing::Test {
 protected:
  // What the context counts, as its next request shows.
  uint64_t held() {
    EXPECT_THROW(work->take(FakeWork::kLimit + 1), Error);
    return work->last_needed - FakeWork::kLimit - 1;
  }

  std::shared_ptr<FakeWork> work = std::make_shared<FakeWork>();
};

TEST_F(WorkContextTest, AThreadWithoutOneIsNeitherStoppedNorCounted) {
  work->is_wanted = false;
  const WorkScope scope(work.get());
  in_thread([] {
    EXPECT_EQ(current_work(), nullptr);
    EXPECT_NO_THROW(check_still_wanted());
    EXPECT_EQ(reserve_working_memory(2 * FakeWork::kLimit), nullptr);
  }).get();
  EXPECT_THROW(check_still_wanted(), Error);
}

TEST_F(WorkContextTest, ScopesNestAndOneMayHideTheContext) {
  {
    const WorkScope outer(work.get());
    {
      const WorkScope inner(nullptr);
      EXPECT_EQ(current_work(), nullptr);
    }
    EXPECT_EQ(current_work(), work.get());
  }
  EXPECT_EQ(current_work(), nullptr);
}

TEST_F(WorkContextTest, ItAsksForTheWholeAmountAndOnlyPastItsAllowance) {
  work->take(FakeWork::kFreeAllowance);
  EXPECT_EQ(work->last_needed, 0);
  work->take(1);
  EXPECT_EQ(work->last_needed, FakeWork::kFreeAllowance + 1);
  work->take(kMiB - FakeWork::kFreeAllowance - 1);
  EXPECT_EQ(work->last_needed, FakeWork::kFreeAllowance + 1);
  work->take(1);
  EXPECT_EQ(work->last_needed, kMiB + 1);
}

TEST_F(WorkContextTest, AnAllowanceOutlastsItsUseUntilItIsReset) {
  work->take(2 * kMiB);
  work->give_back(2 * kMiB);
  work->take(kMiB);
  EXPECT_EQ(work->last_needed, 2 * kMiB);
  work->reset_allowance();
  work->take(1);
  EXPECT_EQ(work->last_needed, kMiB + 1);
}

TEST_F(WorkContextTest, WhatIsRefusedIsNotCountedHoweverLarge) {
  work->take(100);
  for (const uint64_t bytes : {FakeWork::kLimit, uint64_t{1} << 63, ~uint64_t{0}}) {
    EXPECT_TRUE(fails_with(ErrorCode::kResourceExhausted, "no room", [&] { work->take(bytes); }));
    EXPECT_EQ(held(), 100);
  }
}

TEST_F(WorkContextTest, AReservationEndsOnWhicheverThreadDropsIt) {
  const WorkScope scope(work.get());
  std::shared_ptr<void> reserved = reserve_working_memory(kMiB);
  EXPECT_EQ(held(), kMiB);
  in_thread([&] { reserved = nullptr; }).get();
  EXPECT_EQ(held(), 0);
}

TEST_F(WorkContextTest, AReservationKeepsItsContextAlive) {
  std::shared_ptr<void> reserved = work->reserve(1);
  const std::weak_ptr<FakeWork> watched = std::exchange(work, nullptr);
  EXPECT_FALSE(watched.expired());
  reserved = nullptr;
  EXPECT_TRUE(watched.expired());
}

TEST_F(WorkContextTest, ParallelRunsWorkInTheirCallersContext) {
  const WorkScope scope(work.get());
  for_runs_in_parallel(64, kMiB, [&](uint64_t first, uint64_t end) {
    ASSERT_EQ(current_work(), work.get());
    current_work()->take(end - first);
  });
  EXPECT_EQ(held(), 64);
}

TEST_F(WorkContextTest, ThreadsThatShareOneLoseNoCount) {
  run_together(4, [&](int) {
    for (int i = 0; i < 2000; ++i) {
      const auto reserved = work->reserve(kMiB);
      work->take(1);
    }
  });
  EXPECT_EQ(held(), 8000);
}

}  // namespace
}  // namespace graphfeed
