#include "graphfeed/server/scheduling/fair_share.h"

#include <gtest/gtest.h>

#include <vector>

namespace graphfeed {
namespace {

class FairShareTest : public testing::Test {
 protected:
  using Job = std::shared_ptr<FairShare::Job>;
  using enum FairShare::Urgency;

  static constexpr uint32_t kSamplers = 3;

  // The index of the offer that is chosen, or -1.
  int64_t choice(const std::vector<FairShare::Offer>& offers) const {
    const FairShare::Offer* chosen = share.choose(offers, now);
    return chosen ? chosen - offers.data() : -1;
  }

  // Starts as many of the job's batches as may start, and returns how many it then has.
  uint32_t saturate(const Job& job) {
    while (job->running < 100 && choice({{job.get(), kAwaited}}) == 0)
      running.push_back(share.start(job));
    return job->running;
  }

  FairShare share{kSamplers};
  FairShare::Clock::time_point now{std::chrono::hours(1)};
  std::vector<std::shared_ptr<void>> running;
  Job first = share.join("first", now);
};

TEST_F(FairShareTest, NothingIsChosenFromNoOffers) { EXPECT_EQ(choice({}), -1); }

TEST_F(FairShareTest, AJobAloneRunsAsManyBatchesAsThereAreSamplers) {
  EXPECT_EQ(saturate(first), kSamplers);
  running.pop_back();
  EXPECT_EQ(first->running, kSamplers - 1);
  EXPECT_EQ(saturate(first), kSamplers);
}

TEST_F(FairShareTest, AJobWithNothingRunningStartsOneBatchHoweverBusyTheOthersAre) {
  saturate(first);
  const Job second = share.join("second", now);
  EXPECT_EQ(choice({{first.get(), kAwaited}, {second.get(), kPrefetch}}), 1);
  EXPECT_EQ(saturate(second), 1);
}

TEST_F(FairShareTest, AJobKeepsAPlaceForASecondAfterItsLastPull) {
  const Job second = share.join("second", now);
  now += std::chrono::milliseconds(999);
  EXPECT_EQ(saturate(first), kSamplers - 1);
  now += std::chrono::milliseconds(1);
  EXPECT_EQ(saturate(first), kSamplers);
  second->last_pull = now;
  running.pop_back();
  EXPECT_EQ(saturate(first), kSamplers - 1);
}

TEST_F(FairShareTest, ARunningBatchTakesItsJobsKeptPlaceAndNotAnother) {
  const Job second = share.join("second", now);
  running.push_back(share.start(second));
  EXPECT_EQ(saturate(first), kSamplers - 1);
}

TEST_F(FairShareTest, TheJobWithFewerRunningGoesFirstWhateverTheUrgency) {
  FairShare wide(8);
  const Job busy = wide.join("busy", now);
  const Job modest = wide.join("modest", now);
  const std::vector turns{wide.start(busy), wide.start(busy), wide.start(modest)};
  const std::vector<FairShare::Offer> offers{{busy.get(), kAwaited}, {modest.get(), kPrefetch}};
  EXPECT_EQ(wide.choose(offers, now), &offers[1]);
}

TEST_F(FairShareTest, AwaitedComesBeforeRequestedAndThatBeforePrefetchWhoeverHadTheLastTurn) {
  const Job second = share.join("second", now);
  share.start(second).reset();
  EXPECT_EQ(choice({{first.get(), kPrefetch, 0}, {second.get(), kRequested, 1}}), 1);
  EXPECT_EQ(choice({{first.get(), kRequested, 0}, {second.get(), kAwaited, 1}}), 1);
}

TEST_F(FairShareTest, JobsTakeTurnsAndSoDoTheLoadersOfEach) {
  const Job second = share.join("second", now);
  const std::vector jobs{first, first, first, second};
  std::vector<FairShare::Offer> offers;
  offers.reserve(jobs.size());
  for (const Job& job : jobs) offers.push_back({job.get(), kPrefetch, 0});
  std::string order;
  for (int i = 0; i < 12; ++i) {
    const int64_t loader = choice(offers);
    share.start(jobs.at(loader)).reset();
    offers[loader].last_turn = share.latest_turn();
    order += std::to_string(loader);
  }
  EXPECT_EQ(order, "031323031323");
}

TEST_F(FairShareTest, EachJobAfterTheFirstHasASpareSamplerUpToALimit) {
  std::vector<Job> others;
  for (size_t count = 0; count < FairShare::kMostSpareSamplers + 3; ++count) {
    EXPECT_EQ(share.samplers_needed(), kSamplers + std::min(count, FairShare::kMostSpareSamplers));
    others.push_back(share.join(std::to_string(count), now));
  }
  others.clear();
  first = nullptr;
  EXPECT_EQ(share.samplers_needed(), kSamplers);
}

TEST_F(FairShareTest, AJobCountsOnceAndUntilItsLoadersAndBatchesAreGone) {
  Job second = share.join("second", now);
  EXPECT_EQ(share.join("second", now), second);
  running.push_back(share.start(second));
  second = nullptr;
  EXPECT_EQ(share.samplers_needed(), kSamplers + 1);
  running.clear();
  EXPECT_EQ(share.samplers_needed(), kSamplers);
  EXPECT_EQ(saturate(first), kSamplers);
}

}  // namespace
}  // namespace graphfeed
