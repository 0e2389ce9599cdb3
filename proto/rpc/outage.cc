#include "graphfeed/proto/rpc/outage.h"

#include <algorithm>
#include <thread>

#include "graphfeed/common/recovery.h"

namespace graphfeed::rpc {
namespace {

using std::chrono::milliseconds;

// A restart takes a fraction of a second, so retries are frequent at first and then slow down.
constexpr milliseconds kShortestPause{20};
constexpr milliseconds kLongestPause{500};
constexpr int kMaxFreshStarts = 3;

}  // namespace

milliseconds Outage::elapsed() const {
  return start_ ? std::chrono::ceil<milliseconds>(Clock::now() - *start_) : milliseconds(0);
}

Outage::Clock::time_point Outage::note_failure(const Error& error) {
  const milliseconds time_to_notice =
      std::max(time_to_notice_silence(timeout_), patience() + kLongestPause);
  if (start_ && Clock::now() - latest_try_ > time_to_notice && fresh_starts_++ < kMaxFreshStarts)
    start_.reset();
  if (!start_) start_ = latest_try_ = Clock::now();
  if (is_over()) {
    fail(ErrorCode::kUnavailable, "gave up after the recovery timeout of {} s: {}",
         Seconds(timeout_).count(), error.what());
  }
  return latest_try_ = Clock::now() + std::clamp(elapsed() / 4, kShortestPause, kLongestPause);
}

void Outage::pause_after(const Error& error, const InterruptCheck& check) {
  check();
  for (const auto due = note_failure(error); Clock::now() < due; check())
    std::this_thread::sleep_until(std::min(due, Clock::now() + kInterruptPeriod));
}

}  // namespace graphfeed::rpc
