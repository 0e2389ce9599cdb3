#include "graphfeed/server/call_threads.h"

#include <unistd.h>

#include <atomic>
#include <set>

#include "support/testing.h"
#include "support/threads.h"

namespace graphfeed {
namespace {

TEST(CallThreads, TasksThatWaitForEachOtherAllRun) {
  constexpr int kTasks = 50;
  std::atomic<int> begun = 0;
  Signal all_begun;
  CallThreads threads;
  for (int i = 0; i < kTasks; ++i) {
    threads.run("job", [&] {
      if (++begun == kTasks) all_begun.raise();
      EXPECT_TRUE(all_begun.wait());
    });
  }
  EXPECT_TRUE(all_begun.wait());
}

TEST(CallThreads, AJobAtItsLimitIsRefusedUntilACallEndsAndNoOtherJobIs) {
  Signal may_end;
  CallThreads threads(2);
  for (int i = 0; i < 2; ++i) threads.run("busy", [&] { may_end.wait(); });
  const auto is_refused = [&] {
    return fails_with(ErrorCode::kResourceExhausted, "the job \"busy\" has 2 calls open",
                      [&] { threads.run("busy", [] {}); });
  };
  EXPECT_TRUE(is_refused());
  EXPECT_NO_THROW(threads.run("other", [] {}));
  may_end.raise();
  EXPECT_TRUE(eventually([&] { return !is_refused(); }));
}

TEST(CallThreads, AnIdleThreadIsUsedAgain) {
  std::set<pid_t> used;
  {
    // With this limit, a task is accepted only once the thread before it is idle.
    CallThreads threads(1);
    for (int i = 0; i < 20; ++i) {
      ASSERT_TRUE(eventually([&] {
        return !fails_with(ErrorCode::kResourceExhausted, "",
                           [&] { threads.run("job", [&] { used.insert(gettid()); }); });
      }));
    }
  }
  EXPECT_EQ(used.size(), 1);
}

TEST(CallThreads, WhatATaskHoldsMayStartAnotherWhenItIsDropped) {
  Signal second_ran;
  CallThreads threads;
  std::shared_ptr<void> held(nullptr,
                             [&](void*) { threads.run("job", [&] { second_ran.raise(); }); });
  threads.run("job", [held = std::move(held)] {});
  EXPECT_TRUE(second_ran.wait());
}

TEST(CallThreads, DestructionWaitsForEveryTaskFromEveryThread) {
  std::vector<int> runs(400);
  {
    CallThreads threads;
    run_together(4, [&](int thread) {
      for (int i = 0; i < 100; ++i)
        threads.run(std::to_string(i % 3), [&runs, task = 100 * thread + i] { ++runs[task]; });
    });
  }
  EXPECT_EQ(runs, std::vector<int>(400, 1));
}

}  // namespace
}  // namespace graphfeed
