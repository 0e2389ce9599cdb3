#pragma once

#include <cstdint>

#include "graphfeed/common/arithmetic.h"

namespace graphfeed {

// A ring is one sparse memfd: the loader's seeds, then equal slots, each on a huge-page boundary. A
// slot has address space for the largest possible batch, but pages only for the part that has been
// reserved, so it grows without moving.
struct RingGeometry {
  uint64_t seed_bytes = 0;
  uint32_t slot_count = 0;
  uint64_t slot_stride = 0;

  uint64_t slot_offset(uint32_t slot) const {
    return round_up(seed_bytes, kHugePage) + slot * slot_stride;
  }
};

}  // namespace graphfeed
