#pragma once

#include <chrono>
#include <optional>

#include "graphfeed/common/error.h"
#include "graphfeed/common/interrupt.h"

namespace graphfeed::rpc {

// Paces the retries of one operation on a lost server. It gives up only when a try that began after
// the timeout has failed, so a connection that recovers in time is always found. A try that ran for
// long before it failed did reach the server, so it restarts the timeout, a few times at most.
class Outage {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Outage(std::chrono::milliseconds timeout) : timeout_(timeout) {}

  // Both take the error of a failed try, and throw if there are to be no more tries. note_failure()
  // returns the time of the next try, and pause_after() sleeps until then.
  Clock::time_point note_failure(const Error& error);
  void pause_after(const Error& error, const InterruptCheck& check);

  // Whether the latest try began after the timeout.
  bool is_over() const { return start_ && latest_try_ - *start_ >= timeout_; }

  // How long to wait for a server to answer a probe. It starts at a second, which is all that a
  // silent server adds to a failover, and grows so that a slow server succeeds in later tries.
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
