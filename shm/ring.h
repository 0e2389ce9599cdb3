#pragma once

#include <cstdint>
#include <span>

#include "graphfeed/common/os/file.h"
#include "graphfeed/common/os/mapping.h"
#include "graphfeed/shm/ring_geometry.h"

namespace graphfeed {

// Slots are reserved in multiples of this, which is a whole number of pages on any machine.
inline constexpr uint64_t kReservationUnit = 64 * kKiB;

UniqueFd create_ring_file(const RingGeometry& geometry, std::span<const std::byte> seeds);

// One process's mapping of a ring: the shared memory that carries a loader's batches.
//
// The ring contains no locks or flags. One process uses a slot at a time, and the server passes it
// on by message: to a sampler, then to the trainer, then back. Each message is a system call on
// both sides, which orders the memory accesses. A process that dies leaves nothing locked.
class Ring {
 public:
  Ring(const UniqueFd& file, const RingGeometry& geometry);

  const RingGeometry& geometry() const { return geometry_; }
  const std::shared_ptr<void>& mapping() const { return mapping_.owner(); }
  std::span<const std::byte> seeds() const { return mapping_.bytes().first(geometry_.seed_bytes); }
  std::span<std::byte> slot(uint32_t slot) const;

  // How much to reserve for a batch of `bytes`, so that slots seldom grow twice.
  uint64_t reservation_for(uint64_t bytes) const;
  // Allocates pages for bytes [from, to) of a slot.
  void reserve(const UniqueFd& file, uint32_t slot, uint64_t from, uint64_t to) const;
  // Gives a slot's pages back to the system, in every process.
  void discard(uint32_t slot) const noexcept;

 private:
  RingGeometry geometry_;
  Mapping mapping_;
};

}  // namespace graphfeed
