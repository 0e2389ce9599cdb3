// The trainer's side of the ring under several threads. `./dev test --tsan` makes these sharp.

#include "graphfeed/trainer_client/loader/batch_memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <set>
#include <thread>

namespace graphfeed::client {
namespace {

constexpr uint32_t kThreads = 3;
constexpr uint64_t kRounds = 300;
constexpr uint64_t kStampBytes = 256;

void stamp(std::span<std::byte> bytes, uint64_t number) {
  std::fill_n(reinterpret_cast<uint64_t*>(bytes.data()), kStampBytes / sizeof(number), number);
}

bool has_stamp(std::span<const std::byte> bytes, uint64_t number) {
  const std::span words(reinterpret_cast<const uint64_t*>(bytes.data()),
                        kStampBytes / sizeof(number));
  return std::ranges::all_of(words, [&](uint64_t word) { return word == number; });
}

template <typename Work>
std::vector<std::jthread> start_threads(Work work) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (uint32_t thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
  return threads;
}

// Each thread holds one batch while it gets the next, as a training loop does.
template <typename Next>
void consume(uint32_t thread, Next next) {
  BatchMemory kept;
  for (uint64_t round = 0; round < kRounds; ++round) {
    const uint64_t number = round * kThreads + thread;
    const BatchMemory memory = next(number);
    std::this_thread::yield();
    EXPECT_TRUE(has_stamp(memory.bytes, number));
    EXPECT_TRUE(round == 0 || has_stamp(kept.bytes, number - kThreads));
    kept = memory;
  }
}

// The writer shares the readers' mapping, as ThreadSanitizer tells memory by its address.
class SlotLeasesTest : public testing::Test {
 protected:
  static constexpr uint32_t kSlots = kThreads + 1;  // So few that each is wanted at once.
  static constexpr uint32_t kNone = kSlots;

  // As the server does, this takes any slot that is neither on offer nor reported as held.
  uint32_t wait_for_free_slot() {
    for (;; std::this_thread::yield()) {
      std::set<uint32_t> busy(offers.begin(), offers.end());
      for (const uint32_t slot : leases->report_held()) busy.insert(slot);
      for (uint32_t slot = 0; slot < kSlots; ++slot) {
        if (!busy.contains(slot)) return slot;
      }
    }
  }

  RingGeometry geometry{0, kSlots, kHugePage};
  Ring ring{create_ring_file(geometry, {}), geometry};
  std::shared_ptr<SlotLeases> leases = std::make_shared<SlotLeases>(ring);
  std::array<std::atomic<uint32_t>, kThreads> offers{kNone, kNone, kNone};  // By thread.
};

TEST_F(SlotLeasesTest, NoSlotIsRefilledWhileAThreadHoldsIt) {
  auto readers = start_threads([&](uint32_t thread) {
    consume(thread, [&](uint64_t) {
      offers[thread].wait(kNone);
      BatchMemory memory = leases->lease(offers[thread], kStampBytes);
      offers[thread] = kNone;
      EXPECT_GE(leases->held_count(), 1);
      return memory;
    });
  });
  for (uint64_t number = 0; number < kRounds * kThreads; ++number) {
    std::atomic<uint32_t>& offer = offers[number % kThreads];
    while (offer != kNone) std::this_thread::yield();
    const uint32_t slot = wait_for_free_slot();
    stamp(ring.slot(slot), number);
    offer = slot;
    offer.notify_one();
  }
  readers.clear();
  EXPECT_EQ(leases->held_count(), 0);
}

TEST_F(SlotLeasesTest, SlotsLetGoWhileTheLoaderClosesAreAllFreed) {
  std::array<BatchMemory, kThreads> held;
  for (uint32_t slot = 0; slot < kThreads; ++slot) {
    held[slot] = leases->lease(slot, kStampBytes);
    stamp(held[slot].bytes, 1);
  }
  auto threads = start_threads([&](uint32_t thread) { held[thread] = {}; });
  leases->orphan();
  threads.clear();
  for (uint32_t slot = 0; slot < kThreads; ++slot) EXPECT_TRUE(has_stamp(ring.slot(slot), 0));
}

TEST(BufferPool, NoBufferIsGivenToTwoThreadsAtOnce) {
  const auto pool = std::make_shared<BufferPool>();
  start_threads([&](uint32_t thread) {
    consume(thread, [&](uint64_t number) {
      // Now and then one that no spare buffer is large enough for.
      BatchMemory memory =
          pool->take(number % 100 == 0 ? (3 + number / 100) * kHugePage : kHugePage);
      stamp(memory.bytes, number);
      return memory;
    });
  });
}

}  // namespace
}  // namespace graphfeed::client
