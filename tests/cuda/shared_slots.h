#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "locked_pages.h"

namespace graphfeed::cuda {

// Slots in a memfd, as a ring has them, without a server. A slot is spoilt when its lease ends,
// if that is asked for.
class SharedSlots {
 public:
  SharedSlots(uint32_t count, uint64_t bytes, bool spoil)
      : stride_((bytes / HostBatch::kPageUnit + 1) * HostBatch::kPageUnit),
        spoil_(spoil),
        leases_(count),
        generations_(count) {
    const uint64_t size = count * stride_;
    const int file = memfd_create("slots", 0);
    const bool sized = ftruncate(file, static_cast<off_t>(size)) == 0;
    void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (!sized || start == MAP_FAILED) throw std::runtime_error("cannot map the slots");
    madvise(start, size, MADV_HUGEPAGE);
    mapping_ = {static_cast<std::byte*>(start), [size](std::byte* own) { munmap(own, size); }};
  }

  size_t leased_count() const {
    return std::ranges::count_if(leases_, [](const auto& lease) { return !lease.expired(); });
  }

  // The first free slot, after `fill` has written to it and has returned the size.
  template <typename Fill>
  HostBatch lend(Fill fill) {
    const auto slot =
        std::ranges::find_if(leases_, [](const auto& each) { return each.expired(); });
    if (slot == leases_.end()) throw std::runtime_error("every slot is leased");
    std::byte* const start = mapping_.get() + (slot - leases_.begin()) * stride_;
    const std::span bytes(start, fill(start));
    const std::shared_ptr<void> lease(start,
                                      [bytes, spoil = spoil_, kept = mapping_](void*) mutable {
                                        if (spoil) std::ranges::fill(bytes, std::byte{0xee});
                                        kept = nullptr;
                                      });
    *slot = lease;
    return {bytes, lease, mapping_, generations_[slot - leases_.begin()]};
  }

  // As a server does when it is short of memory.
  void discard_free() {
    for (size_t slot = 0; slot < leases_.size(); ++slot) {
      if (!leases_[slot].expired()) continue;
      madvise(mapping_.get() + slot * stride_, stride_, MADV_REMOVE);
      ++generations_[slot];
    }
  }

 private:
  uint64_t stride_;
  bool spoil_;
  std::shared_ptr<std::byte> mapping_;
  std::vector<std::weak_ptr<void>> leases_;
  std::vector<uint64_t> generations_;
};

}  // namespace graphfeed::cuda
