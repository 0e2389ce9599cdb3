#pragma once

#include <map>
#include <span>
#include <vector>

#include "device.h"

namespace graphfeed::cuda {

// A batch in the host's memory.
struct HostBatch {
  // The batch's mapped pages extend to a multiple of this size.
  static constexpr uint64_t kPageUnit = uint64_t{64} << 10;

  std::span<const std::byte> bytes;
  std::shared_ptr<const void> lease;  // Keeps the bytes from being overwritten.
  // Keeps the bytes mapped, if they start a slot that later batches will reuse. Otherwise null.
  std::shared_ptr<const void> mapping;
  // Changes when the slot's pages have been discarded. An earlier lock would still be on the
  // discarded pages.
  uint64_t generation = 0;
};

// Page-locks each slot once, up to the size of the largest batch that it has held. Not thread-safe.
class LockedPages {
 public:
  explicit LockedPages(std::shared_ptr<Device> device) : device_(std::move(device)) {}
  LockedPages(const LockedPages&) = delete;
  LockedPages& operator=(const LockedPages&) = delete;
  // No copy may be in flight.
  ~LockedPages();

  // Locks the batch's pages, and returns the batch in pieces that can each be copied in one call.
  // If the driver refuses to lock, this prints one warning, and copies are slower from then on.
  std::vector<std::span<const std::byte>> lock(const HostBatch& batch);

 private:
  struct Slot {
    uint64_t generation = 0;
    // One more is locked each time a batch outgrows them.
    std::vector<std::span<const std::byte>> ranges;
  };
  using Slots = std::map<const std::byte*, Slot>;

  void unlock(Slot& slot);
  void forget_abandoned_mappings();

  std::shared_ptr<Device> device_;
  std::map<std::shared_ptr<const void>, Slots> mappings_;
  bool refused_ = false;
};

}  // namespace graphfeed::cuda
