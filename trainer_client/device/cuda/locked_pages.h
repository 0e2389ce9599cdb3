#pragma once

#include <map>
#include <span>
#include <vector>

#include "device.h"

namespace graphfeed::cuda {

// A batch in the host's memory.
struct HostBatch {
  // Its pages reach to a multiple of this.
  static constexpr uint64_t kPageUnit = uint64_t{64} << 10;

  std::span<const std::byte> bytes;
  std::shared_ptr<const void> lease;  // The bytes stay as they are for as long as it lives.
  // Keeps them mapped, if they start a slot that later batches will use. Otherwise null.
  std::shared_ptr<const void> mapping;
  // Changes when the slot has had its pages taken away. A lock would still be on the old ones.
  uint64_t generation = 0;
};

// Page-locks each slot once, as far as batches have filled it. Not thread-safe.
class LockedPages {
 public:
  explicit LockedPages(std::shared_ptr<Device> device) : device_(std::move(device)) {}
  LockedPages(const LockedPages&) = delete;
  LockedPages& operator=(const LockedPages&) = delete;
  // No copy may be in flight.
  ~LockedPages();

  // Cuts the batch into pieces that can each be copied. If the driver refuses to lock them, it says
  // so once, and copies are slower from then on.
  std::vector<std::span<const std::byte>> lock(const HostBatch& batch);

 private:
  struct Slot {
    uint64_t generation = 0;
    std::vector<std::span<const std::byte>> ranges;  // One for each time that it has grown.
  };
  using Slots = std::map<const std::byte*, Slot>;

  void unlock(Slot& slot);
  void forget_abandoned_mappings();

  std::shared_ptr<Device> device_;
  std::map<std::shared_ptr<const void>, Slots> mappings_;
  bool refused_ = false;
};

}  // namespace graphfeed::cuda
