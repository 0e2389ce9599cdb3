#include "graphfeed/shm/ring.h"

#include <sys/mman.h>

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/shm/shared_memory.h"

namespace graphfeed {

UniqueFd create_ring_file(const RingGeometry& geometry, std::span<const std::byte> seeds) {
  UniqueFd file = create_shared_memory("graphfeed-ring", geometry.slot_offset(geometry.slot_count));
  write_all(file, seeds, "the ring's seeds");
  return file;
}

Ring::Ring(const UniqueFd& file, const RingGeometry& geometry) : geometry_(geometry) {
  const uint64_t size = geometry.slot_offset(geometry.slot_count);
  if (size_of_file(file) != size) fail(ErrorCode::kDamagedData, "a ring has the wrong size");
  mapping_ = Mapping::shared(file, 0, size);
  // A core dump would read, and so allocate, every hole.
  madvise(mapping_.data(), size, MADV_DONTDUMP);
}

std::span<std::byte> Ring::slot(uint32_t slot) const {
  if (slot >= geometry_.slot_count) fail(ErrorCode::kDamagedData, "a ring has no slot {}", slot);
  return mapping_.bytes().subspan(geometry_.slot_offset(slot), geometry_.slot_stride);
}

uint64_t Ring::reservation_for(uint64_t bytes) const {
  const uint64_t padded = bytes + bytes / 32;
  return std::min(round_up(padded, padded < kHugePage / 2 ? kReservationUnit : kHugePage),
                  geometry_.slot_stride);
}

void Ring::reserve(const UniqueFd& file, uint32_t slot, uint64_t from, uint64_t to) const {
  const uint64_t offset = this->slot(slot).data() - mapping_.data();
  reserve_pages(file, mapping_.data(), offset + from, offset + to);
}

void Ring::discard(uint32_t slot) const noexcept {
  madvise(mapping_.data() + geometry_.slot_offset(slot), geometry_.slot_stride, MADV_REMOVE);
}

}  // namespace graphfeed
