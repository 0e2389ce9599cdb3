#pragma once

#include <cstdint>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

// The shared memory that all of a server's rings may hold. A memfd has no limit of its own.
class RingBudget {
 public:
  explicit RingBudget(uint64_t limit) : limit_(limit) {}

  uint64_t limit() const { return limit_; }
  uint64_t available() const { return limit_ - used_; }

  // `purpose` names what the memory is for, in the error.
  void take(uint64_t bytes, const std::string& purpose) {
    if (bytes > available()) {
      fail(ErrorCode::kResourceExhausted,
           "{} needs {} more bytes of ring memory, and {} of {} are free; lower prefetch, "
           "batch_size or the fanouts, or raise --ring-memory",
           purpose, bytes, format_bytes(available()), format_bytes(limit_));
    }
    used_ += bytes;
  }

  void give_back(uint64_t bytes) { used_ -= bytes; }

 private:
  uint64_t limit_;
  uint64_t used_ = 0;
};

}  // namespace graphfeed
