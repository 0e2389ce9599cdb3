#include "graphfeed/server/scheduling/loader_queue.h"

#include "graphfeed/common/random.h"
#include "support/queue_rig.h"
#include "support/testing.h"

namespace graphfeed {
namespace {

// A base, so that it outlives the queue.
struct QueueBudget {
  MemoryBudget budget{{64 * kMiB, 4 * kMiB}};
};

class LoaderQueueTest : public testing::Test, protected QueueBudget, protected QueueRig {
 protected:
  using Steps = std::vector<uint64_t>;
  using Urgency = FairShare::Urgency;

  explicit LoaderQueueTest(std::optional<uint64_t> steps = kSteps)
      : QueueRig(budget, "job", steps) {}

  uint64_t slots_with_memory() const { return budget.used().total() / kBatchBytes; }

  testing::AssertionResult refuses(const Pull& options, const std::string& text) {
    return fails_with(ErrorCode::kInvalidArgument, text, [&] { pull(options); });
  }

  static testing::AssertionResult failed(const Answer& answer, ErrorCode code,
                                         const std::string& text) {
    if (answer->is_pending()) return testing::AssertionFailure() << "the pull still waits";
    return fails_with(code, text, [&] { answer->get(); });
  }

  const Error crash{ErrorCode::kInternal, "it crashed"};
};

class LoaderQueueOfRequests : public LoaderQueueTest {
 protected:
  LoaderQueueOfRequests() : LoaderQueueTest(std::nullopt) {}
};

TEST_F(LoaderQueueTest, ItPrefetchesInStepOrderAndOnIntoTheNextEpoch) {
  EXPECT_EQ(build_all(), (Steps{0, 1, 2}));
  for (uint64_t step = 0; step < 2 * kSteps; ++step) {
    EXPECT_EQ(step_of(pull({step})), step);
    EXPECT_EQ(build_all(), Steps{step + kPrefetch});
  }
  EXPECT_EQ(meter.counters().batches(), 2 * kSteps);
  EXPECT_EQ(slots_with_memory(), kPrefetch + 1);
}

TEST_F(LoaderQueueTest, APullWaitsForItsOwnBatchWhicheverIsBuiltFirst) {
  const Work first = start();
  const Work second = start();
  const Answer answer = pull({0});
  finish(second);
  EXPECT_TRUE(answer->is_pending());
  finish(first);
  EXPECT_EQ(answer->get().slot(), first.slot());
  EXPECT_EQ(pull({1})->get().slot(), second.slot());
}

TEST_F(LoaderQueueTest, OnlyTheBatchThatAPullWaitsForIsOfferedAsAwaited) {
  EXPECT_EQ(queue->offer().urgency, Urgency::kPrefetch);
  job->last_pull = {};
  pull({0});
  EXPECT_NE(job->last_pull, FairShare::Clock::time_point());
  EXPECT_EQ(queue->offer().urgency, Urgency::kAwaited);
  start();
  EXPECT_EQ(queue->offer().urgency, Urgency::kPrefetch);
}

TEST_F(LoaderQueueTest, HeldSlotsAreNotUsedAgainAndCostNoPrefetch) {
  std::vector<uint32_t> held;
  for (uint64_t step = 0; step < 20; ++step) {
    build_all();
    EXPECT_EQ(queue->status().queue_depth(), kPrefetch);
    const uint32_t slot = pull({step, held})->get().slot();
    EXPECT_EQ(std::ranges::count(held, slot), 0);
    if (held.size() < kMaxHeldSlots) held.push_back(slot);
  }
}

TEST_F(LoaderQueueTest, ABadPullIsRefusedAndLeavesTheWaitingOneAlone) {
  const Answer waiting = pull({0});
  EXPECT_TRUE(refuses({0, {0, 1, 2, 3, 4}}, "5 slots are held"));
  EXPECT_TRUE(refuses({.requests = {1}}, "takes no requests"));
  v1::PullBatchRequest past_the_end;
  past_the_end.set_sequence(100);
  past_the_end.set_step(kSteps);
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "there is no step 10",
                         [&] { queue->pull(past_the_end, nullptr); }));
  sequence = 0;
  EXPECT_TRUE(refuses({5}, "pull 1 comes after pull 1"));
  build_all();
  EXPECT_EQ(step_of(waiting), 0);
}

TEST_F(LoaderQueueTest, ANewerPullTakesThePlaceOfOneThatWaits) {
  const Answer older = pull({0});
  const Answer newer = pull({0});
  EXPECT_TRUE(failed(older, ErrorCode::kInvalidArgument, "a newer pull"));
  build_all();
  EXPECT_EQ(step_of(newer), 0);
}

TEST_F(LoaderQueueTest, ASkipWithinThePrefetchKeepsTheBatchesAfterIt) {
  const Work skipped = start();
  const Work kept = start();
  const Answer answer = pull({1});
  EXPECT_FALSE(queue->wants(skipped.slot(), false));
  EXPECT_TRUE(queue->wants(kept.slot(), false));
  finish(kept);
  EXPECT_EQ(step_of(answer), 1);
  EXPECT_EQ(build_all(), (Steps{2, 3, 4}));
}

TEST_F(LoaderQueueTest, AJumpAbandonsABuildWhoseSlotThenWaitsForItsSampler) {
  const Work abandoned = start();
  const Answer answer = pull({25});
  EXPECT_FALSE(queue->wants(abandoned.slot(), false));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "no longer wanted",
                         [&] { queue->grow(abandoned.slot(), kMiB); }));
  for (uint64_t step = 25; step < 28; ++step) {
    const Work work = start();
    EXPECT_EQ(step_of(work), step);
    EXPECT_NE(work.slot(), abandoned.slot());
  }
  finish(abandoned);
  EXPECT_TRUE(answer->is_pending());
  EXPECT_FALSE(queue->has_work());
}

TEST_F(LoaderQueueTest, WhenAbandonedBuildsHaveEverySlotAPullWaitsForOneToEnd) {
  std::vector<Work> abandoned;
  Answer answer;
  for (uint64_t step = 100; queue->has_work(); step += 100) {
    while (queue->has_work()) abandoned.push_back(start());
    answer = pull({step});
  }
  EXPECT_EQ(abandoned.size(), LoaderQueue::slots_needed(kPrefetch));
  queue->lose_work(abandoned[0].slot(), crash, kRetryLimit);
  EXPECT_EQ(build_all(), Steps{300});
  EXPECT_EQ(step_of(answer), 300);
}

TEST_F(LoaderQueueTest, APeekGoesFirstAndLeavesThePrefetchedBatches) {
  finish(start());
  const Answer peeked = pull({.step = 7, .peek = true});
  EXPECT_EQ(queue->offer().urgency, Urgency::kAwaited);
  EXPECT_EQ(build_all(), (Steps{7, 1, 2}));
  EXPECT_EQ(step_of(peeked), 7);
  EXPECT_EQ(step_of(pull({0})), 0);
}

TEST_F(LoaderQueueTest, APeekThatIsReplacedIsAbandoned) {
  pull({.step = 7, .peek = true});
  const Work abandoned = start();
  const Answer answer = pull({.step = 8, .peek = true});
  EXPECT_FALSE(queue->wants(abandoned.slot(), false));
  finish(abandoned);
  build_all();
  EXPECT_EQ(step_of(answer), 8);
}

TEST_F(LoaderQueueTest, AStreamedSlotIsKeptUntilItHasBeenSentAndTheLoopHasHeard) {
  build_all();
  const Answer streamed = pull({.step = 0, .stream = true});
  rpc::Chunk chunk = std::exchange(streamed->payload, nullptr)();
  EXPECT_EQ(chunk.bytes.size(), streamed->get().size());
  pull({.step = 0, .peek = true});
  EXPECT_TRUE(deferred.empty());
  chunk = {};
  queue->shrink_free_slots();
  EXPECT_EQ(slots_with_memory(), 3);
  run_deferred();
  queue->shrink_free_slots();
  EXPECT_EQ(slots_with_memory(), 2);
}

TEST_F(LoaderQueueTest, AFailedBatchFailsOnlyItsOwnPullAndKeepsNoMemory) {
  finish_with(start(), ErrorCode::kDamagedData);
  EXPECT_EQ(slots_with_memory(), 0);
  EXPECT_EQ(build_all(), (Steps{1, 2}));
  EXPECT_TRUE(failed(pull({0}), ErrorCode::kDamagedData,
                     "loader \"train\", epoch 0, step 0: the build failed"));
  EXPECT_EQ(step_of(pull({1})), 1);
}

TEST_F(LoaderQueueTest, AStarvedBatchIsTriedAgainOnlyOnceItIsPulled) {
  finish_with(start(), ErrorCode::kResourceExhausted);
  EXPECT_EQ(build_all(), (Steps{1, 2}));
  EXPECT_FALSE(queue->is_starving());
  const Answer answer = pull({0});
  EXPECT_TRUE(queue->is_starving());
  finish(start());
  EXPECT_EQ(step_of(answer), 0);
  EXPECT_FALSE(queue->is_starving());
}

TEST_F(LoaderQueueTest, ABatchThatStarvesTwiceFails) {
  const Answer answer = pull({0});
  finish_with(start(), ErrorCode::kResourceExhausted);
  EXPECT_TRUE(answer->is_pending());
  finish_with(start(), ErrorCode::kResourceExhausted);
  EXPECT_TRUE(failed(answer, ErrorCode::kResourceExhausted, "step 0"));
}

TEST_F(LoaderQueueTest, ABatchThatFindsNoServerIsParkedUnlessItIsAwaited) {
  finish_with(start(), ErrorCode::kUnavailable);
  finish_with(start(), ErrorCode::kUnavailable);
  EXPECT_EQ(build_all(), Steps{2});
  const Answer first = pull({0});
  EXPECT_FALSE(queue->is_starving());
  EXPECT_EQ(build_all(), (Steps{0, 3}));
  EXPECT_EQ(step_of(first), 0);
  const Answer second = pull({1});
  finish_with(start(), ErrorCode::kUnavailable);
  EXPECT_TRUE(failed(second, ErrorCode::kUnavailable, "step 1"));
}

TEST_F(LoaderQueueTest, ALostSamplersBatchIsGivenOutAgainWithNewPages) {
  const Answer answer = pull({0});
  for (uint32_t losses = 1; losses < kRetryLimit; ++losses) {
    queue->lose_work(start().slot(), crash, 1);
    EXPECT_EQ(slots_with_memory(), 0);
  }
  finish(start());
  EXPECT_EQ(step_of(answer), 0);
  EXPECT_EQ(answer->get().slot_generation(), kRetryLimit - 1);
}

TEST_F(LoaderQueueTest, ABatchFailsAtTheRetryLimitAndItsNextPullStartsAfresh) {
  for (int round = 0; round < 2; ++round) {
    const Answer answer = pull({0});
    for (uint32_t failures = 0; failures < kRetryLimit; failures += 2) {
      EXPECT_TRUE(answer->is_pending());
      queue->lose_work(start().slot(), crash, 2);
    }
    EXPECT_TRUE(failed(answer, ErrorCode::kInternal, "this batch was lost: it crashed"));
  }
}

TEST_F(LoaderQueueTest, ALoaderThatNoSamplerCanTakeOnRestsUntilItsNextPull) {
  const Answer answer = pull({0});
  for (int sampler = 0; sampler < 3; ++sampler) queue->lose_introduction(crash, kRetryLimit - 1);
  EXPECT_TRUE(answer->is_pending());
  queue->lose_introduction(crash, kRetryLimit);
  EXPECT_TRUE(failed(answer, ErrorCode::kInternal, "no sampler could take it on"));
  EXPECT_FALSE(queue->has_work());
  pull({0});
  EXPECT_TRUE(queue->has_work());
  EXPECT_EQ(queue->failures(), 0);
}

TEST_F(LoaderQueueTest, AFailedLoaderBuildsNothingAndGivesEveryPullItsFirstError) {
  const Work work = start();
  const Answer answer = pull({0});
  queue->fail({ErrorCode::kUnknownLoader, "it is closed"});
  queue->fail(crash);
  EXPECT_TRUE(failed(answer, ErrorCode::kUnknownLoader, "loader \"train\": it is closed"));
  EXPECT_FALSE(queue->wants(work.slot(), false));
  EXPECT_FALSE(queue->wants(0, true));
  finish(work);
  EXPECT_FALSE(queue->has_work());
  EXPECT_TRUE(fails_with(ErrorCode::kUnknownLoader, "it is closed", [&] { pull({0}); }));
}

TEST_F(LoaderQueueTest, DroppingThePrefetchedSparesLentAndUnfinishedBatches) {
  build_all();
  pull({0});
  const Work building = start();
  queue->drop_prefetched();
  EXPECT_EQ(slots_with_memory(), 2);
  EXPECT_TRUE(queue->wants(building.slot(), false));
  EXPECT_EQ(build_all(), (Steps{1, 2}));
  EXPECT_EQ(pull({1})->get().slot_generation(), 1);
}

TEST_F(LoaderQueueTest, ASlotGetsSpareRoomOnlyIfTheBudgetHasIt) {
  EXPECT_EQ(queue->grow(start().slot(), kMiB + 1), 2 * kMiB);
  const uint32_t tight = start().slot();
  const uint32_t refused = start().slot();
  EXPECT_EQ(queue->grow(tight, kMiB + 1), kMiB + kReservationUnit);
  EXPECT_TRUE(fails_with(ErrorCode::kResourceExhausted, "--ring-memory",
                         [&] { queue->grow(refused, kMiB); }));
  EXPECT_EQ(budget.used().total(), 3 * kMiB + 2 * kReservationUnit);
}

TEST_F(LoaderQueueTest, ClosingGivesAllMemoryBackAndKeepsOnlyTheLentBytes) {
  const Ring trainers(queue->setup().ring_file, from_message(queue->setup().introduction.ring()));
  const Work lent = start();
  const Work prefetched = start();
  for (const Work& work : {lent, prefetched}) {
    trainers.slot(work.slot())[0] = std::byte{1};
    finish(work);
  }
  pull({0});
  queue = nullptr;
  EXPECT_EQ(budget.used().total(), 0);
  EXPECT_EQ(trainers.slot(lent.slot())[0], std::byte{1});
  EXPECT_EQ(trainers.slot(prefetched.slot())[0], std::byte{0});
}

TEST_F(LoaderQueueOfRequests, RequestsAreBuiltInOrderAndOnlyOnceSent) {
  EXPECT_FALSE(queue->has_work());
  const Answer answer = pull({.step = 1, .requests = {1, 2, 3, 4}});
  const Work work = start();
  EXPECT_EQ(work.request().number(), 1);
  EXPECT_EQ(queue->offer().urgency, Urgency::kRequested);
  EXPECT_EQ(build_all(), (Steps{2, 3}));
  finish(work);
  EXPECT_EQ(step_of(answer), 1);
  EXPECT_EQ(build_all(), Steps{4});
  EXPECT_EQ(step_of(pull({2})), 2);
  EXPECT_FALSE(queue->has_work());
}

TEST_F(LoaderQueueOfRequests, PullingALaterRequestDropsTheEarlierOnes) {
  pull({.step = 1, .requests = {1, 2, 3, 4}});
  const Work dropped = start();
  const Answer answer = pull({.step = 5, .requests = {5, 6}});
  EXPECT_FALSE(queue->wants(dropped.slot(), false));
  EXPECT_EQ(build_all(), (Steps{5, 6}));
  EXPECT_EQ(step_of(answer), 5);
}

TEST_F(LoaderQueueOfRequests, ARequestOutlastsALostSamplerAndADroppedPrefetch) {
  pull({.step = 1, .requests = {1, 2}});
  queue->lose_work(start().slot(), crash, 1);
  const Work again = start();
  EXPECT_EQ(again.request().number(), 1);
  build_all();
  queue->drop_prefetched();
  EXPECT_EQ(start().request().number(), 2);
}

TEST_F(LoaderQueueOfRequests, UnsentDeliveredAndMisorderedRequestsAreRefused) {
  EXPECT_TRUE(refuses({1}, "request 1 has not been sent"));
  EXPECT_TRUE(refuses({.step = 1, .requests = {2, 1}}, "request 1 is out of order"));
  EXPECT_TRUE(refuses({.step = 1, .requests = {1, 5}}, "too far from request 1"));
  EXPECT_TRUE(refuses({.step = 1, .peek = true, .requests = {1}}, "request 1"));
  pull({.step = 1, .requests = {1}});
  build_all();
  EXPECT_TRUE(refuses({1}, "or has been delivered"));
}

// A trainer, samplers and the memory arbiter that each do anything that they may, in any order.
class LoaderQueueWalk : public LoaderQueueTest {
 protected:
  uint64_t random() { return derive(1, draws++); }

  void pull_something() {
    const bool peek = random() % 8 == 0;
    wanted = peek || random() % 8 == 0 ? random() % 40 : next_step;
    if (!peek) next_step = wanted + 1;
    while (!held.empty() && (held.size() > kMaxHeldSlots || random() % 3 == 0))
      held.erase(held.begin() + static_cast<int64_t>(random() % held.size()));
    answer = pull({wanted, held, peek, random() % 4 == 0});
  }

  void start_something() {
    if (!queue->has_work()) return;
    const Work work = start();
    EXPECT_FALSE(is_in_use(work.slot()));
    building.emplace(work.slot(), work);
    contents(work.slot()) = 0;
  }

  void end_something() {
    if (building.empty()) return;
    const auto chosen = std::next(building.begin(), static_cast<int>(random() % building.size()));
    const Work work = building.extract(chosen).mapped();
    const uint64_t fate = random() % 10;
    if (fate == 0) return queue->lose_work(work.slot(), crash, 3);
    if (fate == 1) return finish_with(work, ErrorCode::kResourceExhausted);
    if (fate == 2) return finish_with(work, ErrorCode::kUnavailable);
    written[work.slot()] = contents(work.slot()) = step_of(work) + 1;
    finish(work);
  }

  void end_streams() {
    streaming.clear();
    run_deferred();
  }

  void take_answer() {
    if (!answer || answer->is_pending()) return;
    const Answer taken = std::exchange(answer, nullptr);
    if (taken->error) return;
    const uint32_t slot = taken->get().slot();
    EXPECT_EQ(step_of(taken), wanted);
    EXPECT_EQ(contents(slot), wanted + 1);
    EXPECT_FALSE(is_in_use(slot));
    taken->payload ? void(streaming.emplace(slot, taken)) : held.push_back(slot);
  }

  void check_invariants() {
    EXPECT_EQ(budget.used().total(), queue->status().ring_bytes());
    for (const uint32_t slot : held) EXPECT_EQ(contents(slot), written.at(slot));
    for (const auto& [slot, sent] : streaming) EXPECT_EQ(contents(slot), written.at(slot));
    const bool will_move = queue->has_work() || !building.empty() || !streaming.empty();
    EXPECT_TRUE(!answer || will_move) << "a pull waits for nothing";
  }

  bool is_in_use(uint32_t slot) const {
    return building.contains(slot) || streaming.contains(slot) || std::ranges::count(held, slot);
  }

  uint64_t& contents(uint32_t slot) { return *reinterpret_cast<uint64_t*>(ring.slot(slot).data()); }

  const Ring ring{queue->setup().ring_file, from_message(queue->setup().introduction.ring())};
  uint64_t draws = 0;
  uint64_t next_step = 0;
  uint64_t wanted = 0;
  Answer answer;  // While a pull waits.
  std::vector<uint32_t> held;
  std::map<uint32_t, Work> building;  // These three are by slot.
  std::map<uint32_t, Answer> streaming;
  std::map<uint32_t, uint64_t> written;
};

TEST_F(LoaderQueueWalk, NoSlotHasTwoUsersNoPullIsStrandedAndNoMemoryIsLost) {
  for (int move = 0; move < 50'000 && !HasFailure(); ++move) {
    SCOPED_TRACE(move);
    const uint64_t kind = random() % 20;
    if (kind < 4 && (!answer || kind == 0)) pull_something();
    if (kind >= 4 && kind < 11) start_something();
    if (kind >= 11 && kind < 17) end_something();
    if (kind == 17) end_streams();
    if (kind == 18) queue->shrink_free_slots();
    if (kind == 19) queue->drop_prefetched();
    take_answer();
    check_invariants();
  }
  EXPECT_GT(meter.counters().batches(), 1000);
  queue->fail(crash);
  while (!building.empty()) end_something();
  end_streams();
  queue->shrink_free_slots();
  EXPECT_EQ(slots_with_memory(), held.size());
}

}  // namespace
}  // namespace graphfeed
