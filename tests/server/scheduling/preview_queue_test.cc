#include "graphfeed/server/scheduling/preview_queue.h"

#include <gtest/gtest.h>

#include "graphfeed/common/error.h"

namespace graphfeed {
namespace {

class Previews : public testing::Test {
 protected:
  static constexpr uint64_t kSteps = 50;

  static std::span<std::byte> formatted(const Mapping& memory) {
    LookAheadCache::format(memory.bytes(), 100);
    return memory.bytes();
  }

  // As one sampler would: the previews that come first, and then the batch.
  PreviewQueue::Build build(uint64_t epoch, uint64_t step, bool previews_fail = false) {
    while (const auto preview = queue->start_before({epoch, step}, tickets)) {
      queue->grow(preview->slot(), 1000);
      v1::SamplerReport report;
      report.set_done(1000);
      queue->finish(preview->slot(), previews_fail ? nullptr : &report);
      sampled[preview->slot()] = {preview->epoch(), preview->step()};
    }
    PreviewQueue::Build batch;
    batch.set_epoch(epoch);
    batch.set_step(step);
    queue->assign(batch, cache, tickets);
    if (batch.has_preview_slot()) {
      EXPECT_EQ(sampled.at(batch.preview_slot()), (PreviewQueue::Position{epoch, step}));
      queue->release(batch.preview_slot());
    }
    return batch;
  }

  // How many previews are ahead of the last of these batches.
  uint32_t depth_after(uint64_t first, uint64_t end, uint64_t kept_bytes = 0) {
    uint32_t ticket = 0;
    for (uint64_t i = first; i < end; ++i) {
      ticket = build(i / kSteps, i % kSteps).ticket();
      if (kept_bytes > 0) cache.keep(i, std::vector<std::byte>(kept_bytes));
    }
    return tickets - ticket;
  }

  const Mapping memory = Mapping::anonymous(kMiB);
  const LookAheadCache cache{formatted(memory)};
  MemoryBudget budget{{64 * kMiB, 64 * kMiB}};
  MemoryBudget::Claim claim{budget, "job", MemoryUse::kRings};
  const RingGeometry geometry = PreviewQueue::geometry_for(kHugePage, 1);
  std::optional<PreviewQueue> queue{
      std::in_place, create_ring_file(geometry, {}), geometry, 1, kSteps, claim};
  uint32_t tickets = 0;
  std::map<uint32_t, PreviewQueue::Position> sampled;  // By slot.
};

TEST_F(Previews, AfterTheFirstTwoBatchesEachIsSampledOnceAndAhead) {
  for (uint64_t i = 0; i < 4 * kSteps; ++i)
    EXPECT_EQ(build(i / kSteps, i % kSteps).has_preview_slot(), i >= 2) << i;
  EXPECT_EQ(tickets, 4 * kSteps - 2 + 65);
}

TEST_F(Previews, TheDepthFollowsHowLongTheCacheKeepsARow) {
  EXPECT_NEAR(depth_after(0, 200, cache.capacity() / 10), 10, 2);
  EXPECT_GT(depth_after(200, 400), 60);
}

TEST_F(Previews, AJumpStartsAfresh) {
  depth_after(0, 20);
  EXPECT_FALSE(build(7, 25).has_preview_slot());
  EXPECT_FALSE(build(7, 26).has_preview_slot());
  EXPECT_TRUE(build(7, 27).has_preview_slot());
}

TEST_F(Previews, ABatchGoesWithoutOneThatFailedAndNoMemoryIsLost) {
  for (uint64_t step = 0; step < 10; ++step) EXPECT_FALSE(build(0, step, true).has_preview_slot());
  EXPECT_EQ(budget.used().total(), 0);
  EXPECT_GT(depth_after(10, 30), 10);
  EXPECT_GT(budget.used().total(), 0);
  queue->drop();
  EXPECT_EQ(budget.used().total(), 0);
}

TEST_F(Previews, ASlotThatASamplerStillWritesIsNeitherReusedNorEmptied) {
  build(0, 0);
  const uint32_t slot = queue->start_before({0, 1}, tickets).value().slot();
  const uint64_t reserved = queue->grow(slot, 1000);
  build(0, 1);
  EXPECT_TRUE(queue->is_sampling({0, 2}));
  queue->drop();
  EXPECT_EQ(queue->reserved_bytes(), reserved);
  depth_after(2, 200);
  EXPECT_FALSE(sampled.contains(slot));
}

TEST_F(Previews, HalfOfTheRingMemoryIsLeftToBatches) {
  claim.grow(budget.limits().rings / 2, "batches");
  build(0, 0);
  EXPECT_THROW(build(0, 1), Error);
}

}  // namespace
}  // namespace graphfeed
