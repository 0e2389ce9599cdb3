// What only a simulated GPU can show: when the host waits, and what is allocated and locked.

#include "uploader.h"

#include <gtest/gtest.h>

#include "rig.h"
#include "shared_slots.h"
#include "simulated_device.h"

namespace graphfeed::cuda {
namespace {

constexpr uint64_t kUnit = HostBatch::kPageUnit;

class Uploads : public testing::Test {
 protected:
  Uploads() { counts = {}; }

  void TearDown() override {
    uploader.reset();
    EXPECT_EQ(counts.allocated_bytes, 0);
    EXPECT_EQ(counts.locked_bytes, 0);
  }

  std::shared_ptr<Upload> upload(uint64_t bytes) {
    return uploader->upload(slots.lend([&](std::byte*) { return bytes; }), {});
  }

  void pass_through(uint64_t bytes) {
    upload(bytes)->hand_to(consumer);
    uploader->end_leases(0);
  }

  SimulatedGpu::Counts& counts = SimulatedGpu::instance().counts;
  std::shared_ptr<Device> device{graphfeed_open_device(0)};
  Stream consumer = rig::create_stream();
  SharedSlots slots{5, 8 * kUnit, true};
  std::optional<Uploader> uploader{std::in_place, device, PoolLimits{4}};
};

TEST_F(Uploads, ASlotIsLeasedUntilItsCopyIsDoneAndTheHostDoesNotWait) {
  const auto first = upload(100);
  const auto second = upload(100);
  first->hand_to(consumer);
  uploader->end_leases(2);
  EXPECT_EQ(slots.leased_count(), 2);
  EXPECT_EQ(counts.host_waits, 0);

  device->finish(device->record(consumer));
  uploader->end_leases(2);
  EXPECT_EQ(slots.leased_count(), 1);
  uploader->end_leases(0);
  EXPECT_EQ(slots.leased_count(), 0);
}

TEST_F(Uploads, TheNextUploadDoesNotWaitForTheModel) {
  const auto current = upload(100);
  current->hand_to(consumer);
  bool trained = false;
  SimulatedGpu::instance().enqueue(consumer, [&] { trained = true; });
  const auto next = upload(100);
  uploader->end_leases(0);
  EXPECT_FALSE(trained);
  device->finish(device->record(consumer));
}

TEST_F(Uploads, EachPageIsLockedOnceUnlessItIsTakenAwayOrUnmapped) {
  for (const uint64_t bytes : {kUnit + 1, kUnit, 2 * kUnit, 5 * kUnit, 3 * kUnit})
    pass_through(bytes);
  EXPECT_EQ(counts.locks, 2);
  EXPECT_EQ(counts.locked_bytes, 5 * kUnit);

  slots.discard_free();
  pass_through(1);
  EXPECT_EQ(counts.locks, 3);
  EXPECT_EQ(counts.locked_bytes, kUnit);

  slots = SharedSlots(1, 8 * kUnit, true);
  pass_through(3 * kUnit);
  EXPECT_EQ(counts.locked_bytes, 3 * kUnit);
  EXPECT_EQ(counts.unlocked_uploads, 0);
}

TEST_F(Uploads, ALockStaysOnPagesThatAreTakenAwayUntilTheGenerationChanges) {
  const auto send = [&](uint8_t value, uint64_t generation) {
    HostBatch batch = slots.lend([&](std::byte* slot) {
      std::fill_n(slot, kUnit, std::byte{value});
      return kUnit;
    });
    batch.generation = generation;
    const auto sent = uploader->upload(batch, {});
    uploader->end_leases(0);
    return static_cast<uint8_t>(sent->data()[kUnit - 1]);
  };
  EXPECT_EQ(send(1, 0), 1);
  EXPECT_EQ(send(2, 0), 2);
  if (counts.unpinned_locks > 0) GTEST_SKIP() << "io_uring cannot pin pages here";
  slots.discard_free();
  EXPECT_NE(send(3, 0), 3);
  EXPECT_EQ(send(4, 1), 4);
}

TEST_F(Uploads, ATrainerIsLentTwoBuffersAtMost) {
  const auto hand_over = [&] {
    auto batch = upload(100);
    batch->hand_to(consumer);
    uploader->end_leases(0);
    return batch;
  };
  auto first = hand_over();
  const auto second = hand_over();
  EXPECT_TRUE(first->is_lent() && second->is_lent());
  for (int step = 0; step < 3; ++step) EXPECT_FALSE(hand_over()->is_lent());
  first = nullptr;
  for (int step = 0; step < 3; ++step) EXPECT_TRUE(hand_over()->is_lent());
}

TEST_F(Uploads, AForkDoesNotShareLockedPages) {
  const HostBatch batch = slots.lend([](std::byte*) { return kUnit; });
  const auto exit_with_whether_mapped = [&] {
    _exit(msync(const_cast<std::byte*>(batch.bytes.data()), kUnit, MS_ASYNC) == 0);
  };
  EXPECT_EXIT(exit_with_whether_mapped(), testing::ExitedWithCode(1), "");
  uploader->upload(batch, {});
  EXPECT_EXIT(exit_with_whether_mapped(), testing::ExitedWithCode(0), "");
}

TEST_F(Uploads, GoOnIfPagesCannotBeLocked) {
  pass_through(kUnit);
  counts.refuses_locks = 1;
  testing::internal::CaptureStderr();
  for (int step = 0; step < 2; ++step) pass_through(2 * kUnit);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "graphfeed: batches cannot be page-locked, so uploads are slower: operation not "
            "supported\n");
  EXPECT_EQ(counts.unlocked_uploads, 2);
}

TEST_F(Uploads, ABoundedPoolNeitherGrowsNorAllocatesAgain) {
  uploader.emplace(device, PoolLimits{4, 8 * kUnit});
  EXPECT_EQ(counts.allocations, 3);
  for (uint64_t step = 1; step <= 64; ++step) pass_through(step * kUnit / 8);
  EXPECT_EQ(counts.allocations, 3);

  std::vector kept{upload(1), upload(1), upload(1), upload(1)};
  EXPECT_THROW(upload(1), DeviceError);
  kept.pop_back();
  uploader->end_leases(0);
  pass_through(8 * kUnit);
  EXPECT_EQ(counts.allocations, 4);
  EXPECT_EQ(counts.allocated_bytes, kUnit * 8 * 4);
}

TEST_F(Uploads, AFailedAllocationCostsThePoolNothing) {
  counts.capacity = 1000;
  for (int attempt = 0; attempt < 5; ++attempt) EXPECT_THROW(upload(2000), DeviceError);
  EXPECT_EQ(slots.leased_count(), 0);
  const std::vector kept{upload(200), upload(200), upload(200), upload(200)};
  EXPECT_EQ(counts.allocations, 4);
}

TEST_F(Uploads, ABatchOutlivesItsLoaderAndIsFreedAfterItsLastUse) {
  auto kept = upload(100);
  kept->hand_to(consumer);
  uploader.reset();
  uint64_t allocated_during_use = 0;
  SimulatedGpu::instance().enqueue(consumer,
                                   [&] { allocated_during_use = counts.allocated_bytes; });
  kept = nullptr;
  EXPECT_GE(allocated_during_use, 100);
}

}  // namespace
}  // namespace graphfeed::cuda
