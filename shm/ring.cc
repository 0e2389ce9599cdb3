#include "graphfeed/shm/ring.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

// Newer than the C library's headers may be: Linux 5.14 and 6.1. Older kernels refuse them.
constexpr int kMadvisePopulateWrite = 23;
constexpr int kMadviseCollapse = 25;

void allocate(const UniqueFd& file, uint64_t offset, uint64_t bytes) {
  if (TEMP_FAILURE_RETRY(
          fallocate(file.get(), 0, static_cast<off_t>(offset), static_cast<off_t>(bytes))) != 0) {
    fail_errno("cannot reserve {} of shared memory", format_bytes(bytes));
  }
}

}  // namespace

UniqueFd create_ring_file(const RingGeometry& geometry, std::span<const std::byte> seeds) {
  UniqueFd file(memfd_create("graphfeed-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  const auto size = static_cast<off_t>(geometry.slot_offset(geometry.slot_count));
  // Sealed, the file cannot be cut from under another process's mapping.
  if (!file || ftruncate(file.get(), size) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    fail_errno("cannot create a ring in shared memory");
  }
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
  std::byte* start = this->slot(slot).data();
  const uint64_t offset = geometry_.slot_offset(slot);
  while (from < to) {
    const uint64_t page = from / kHugePage * kHugePage;
    const uint64_t end = std::min(page + kHugePage, to);
    // A huge page costs an eighth of 512 small ones to allocate and map. Few systems give them to
    // shared memory by default, but one can be asked for, once the range has a page at all.
    allocate(file, offset + from, 1);
    start[from] = std::byte{0};
    const bool whole_page = end - page == kHugePage;
    if (!whole_page || madvise(start + page, kHugePage, kMadviseCollapse) != 0) {
      allocate(file, offset + from, end - from);
      madvise(start + from, end - from, kMadvisePopulateWrite);
    }
    from = end;
  }
}

void Ring::discard(uint32_t slot) const noexcept {
  madvise(mapping_.data() + geometry_.slot_offset(slot), geometry_.slot_stride, MADV_REMOVE);
}

}  // namespace graphfeed
