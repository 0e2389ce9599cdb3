#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "graphfeed/shm/ring.h"

// The memory behind a batch's tensors. Both kinds are thread-safe, and outlive their loader for as
// long as a tensor does.
namespace graphfeed::client {

struct BatchMemory {
  std::span<std::byte> bytes;
  std::shared_ptr<const void> owner;
  bool in_ring = false;
  std::shared_ptr<const void> mapping;  // What it lies in, if later batches will start there too.
  uint64_t generation = 0;              // Of a ring's slot.
};

// The slots of a ring that this trainer has been lent.
class SlotLeases : public std::enable_shared_from_this<SlotLeases> {
 public:
  explicit SlotLeases(Ring ring);

  // The slot counts as held until the result's owner is dropped.
  BatchMemory lease(uint32_t slot, uint64_t size);

  size_t held_count() const;
  // For the next pull, which gives every other slot back.
  std::vector<uint32_t> report_held();

  // With no server left to reuse them, slots go back to the system as they are let go.
  void orphan();

 private:
  void release(uint32_t slot);

  const Ring ring_;
  const pid_t process_;
  mutable std::mutex mutex_;
  std::set<uint32_t> held_;
  bool orphaned_ = false;
};

// Private memory for batches that are streamed or copied out. Large buffers are reused, because
// faulting in a fresh one costs more than filling it.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  BatchMemory take(uint64_t size);

 private:
  std::mutex mutex_;
  std::vector<Mapping> spare_;
};

}  // namespace graphfeed::client
