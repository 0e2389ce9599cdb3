#pragma once

#include <chrono>
#include <optional>

#include "graphfeed/common/error.h"
#include "graphfeed/common/interrupt.h"

namespace graphfeed::rpc {

// The tries of one operation at a server that has been lost. It gives up only when a try that began
// after the timeout has failed, so a connection that heals in time is always found. A try that goes
// on for long before it fails did reach the server, so the timeout starts again, a few times at
// most.
class Outage {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Outage(std::chrono::milliseconds timeout) : timeout_(timeout) {}

  // Both take the error of the try that failed, and throw it if there is to be no other.
  // This one returns when the next is due.
  Clock::time_point note_failure(const Error& error);
  void pause_after(const Error& error, const InterruptCheck& check);

  // Whether the latest try began after the timeout.
  bool is_over() const { return start_ && latest_try_ - *start_ >= timeout_; }

  // How long to give a server to say that it is there. A second is all that a silent one adds to a
  // failover, and a slow one gets longer in later tries.
  std::chrono::milliseconds patience() const { return std::chrono::seconds(1) + elapsed() / 8; }

 private:
  // Since the first failure.
  std::chrono::milliseconds elapsed() const;

  std::chrono::milliseconds timeout_;
  std::optional<Clock::time_point> start_;
  Clock::time_point latest_try_;
  int fresh_starts_ = 0;
};

}  // namespace graphfeed::rpc
