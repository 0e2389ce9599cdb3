// Whose loaders give way. What is asked of samplers needs their processes, and is not tested here.

#include "graphfeed/server/scheduling/memory_arbiter.h"

#include "support/queue_rig.h"
#include "support/testing.h"

namespace graphfeed {
namespace {

class MemoryArbiterTest : public testing::Test {
 protected:
  // Each loader has a lent batch, a free slot with pages, and two prefetched batches.
  MemoryArbiterTest() {
    for (QueueRig* rig : {&asking, &other}) {
      rig->build_all();
      const uint32_t slot = rig->pull({0})->get().slot();
      rig->build_all();
      rig->pull({1, {slot}});
      rig->pull({.step = 9, .held = {slot}, .peek = true});
      rig->queue->rest({ErrorCode::kUnavailable, "it ends the peek"});
    }
  }

  uint64_t slots_of(const std::string& job) const {
    return budget.by_job().at(job)[MemoryUse::kRings] / QueueRig::kBatchBytes;
  }

  const ShopFolder folder;
  MemoryBudget budget{{64 * kMiB, 4 * kMiB}};
  const VersionStore versions{{.folder = folder.path()}, "server", budget, [] {}};
  QueueRig asking{budget, "asking"};
  QueueRig other{budget, "other"};
  const Loaders loaders{{1, asking.queue}, {2, other.queue}};
  std::list<Sampler> samplers;
  const MemoryArbiter arbiter{budget, loaders, samplers, versions};
};

TEST_F(MemoryArbiterTest, AJobLosesItsSpareSlotsAndThenItsPrefetchAndAModestOneNothing) {
  EXPECT_EQ(slots_of("asking"), 4);
  arbiter.free_spare("asking");
  EXPECT_EQ(slots_of("asking"), 3);
  arbiter.drop_prefetched("asking");
  EXPECT_EQ(slots_of("asking"), 1);
  EXPECT_EQ(slots_of("other"), 4);
}

TEST_F(MemoryArbiterTest, AJobGivesWayOnceItHasBeenIdleForLongerThanATrainingStep) {
  other.job->last_pull -= std::chrono::seconds(2);
  EXPECT_FALSE(arbiter.gives_way(*other.queue, "asking"));
  other.job->last_pull -= std::chrono::seconds(8);
  arbiter.drop_prefetched("asking");
  EXPECT_EQ(slots_of("other"), 1);
}

TEST_F(MemoryArbiterTest, AJobOverItsShareGivesWay) {
  MemoryBudget::Claim view(budget, "other", MemoryUse::kViews);
  view.grow(budget.limits().total / 2, "a view");
  arbiter.drop_prefetched("asking");
  EXPECT_EQ(slots_of("other"), 1);
}

TEST_F(MemoryArbiterTest, ALoaderThatIsStarvingGivesWay) {
  other.pull({20});
  EXPECT_FALSE(arbiter.gives_way(*other.queue, "asking"));
  other.finish_with(other.start(), ErrorCode::kResourceExhausted);
  EXPECT_TRUE(arbiter.gives_way(*other.queue, "asking"));
}

}  // namespace
}  // namespace graphfeed
