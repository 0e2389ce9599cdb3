#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "graphfeed/shm/ring.h"

// The memory behind a batch's tensors: a slot of a ring, or a private buffer. SlotLeases and
// BufferPool are thread-safe, and the memory outlives its loader for as long as a tensor uses it.
namespace graphfeed::client {

struct BatchMemory {
  std::span<std::byte> bytes;
  std::shared_ptr<const void> owner;
  bool in_ring = false;
  // The mapping that contains the bytes, if later batches will start at the same address.
  std::shared_ptr<const void> mapping;
  uint64_t generation = 0;  // Changes when a slot's pages are discarded.
};

// Tracks which slots of a ring the server has lent to this trainer.
class SlotLeases : public std::enable_shared_from_this<SlotLeases> {
 public:
  explicit SlotLeases(Ring ring);

  // The slot counts as held until the result's owner is dropped.
  BatchMemory lease(uint32_t slot, uint64_t size);

  size_t held_count() const;
  // Lists the held slots for the next pull. The server takes back every slot that is not listed.
  std::vector<uint32_t> report_held();

  // Call it when no server will reuse the slots. Each slot's memory is then returned to the system
  // as soon as the slot is not held.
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
