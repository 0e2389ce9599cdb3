#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

// Timeouts and retry limits for failures. docs/guides/failures.md says what each governs.
namespace graphfeed {

using Seconds = std::chrono::duration<double>;

// Outlasts a server's restart and a switch's failover.
inline constexpr std::chrono::milliseconds kDefaultRecoveryTimeout{60'000};
// A batch read from a cold disk may take many seconds.
inline constexpr std::chrono::milliseconds kDefaultSamplerTimeout{60'000};
inline constexpr std::chrono::milliseconds kShortestTimeout{100};
inline constexpr std::chrono::milliseconds kLongestTimeout{1'000'000'000};
// The timeout for a suspended process. It is short because such a process is not working, but not
// zero because a job's processes are not all resumed at once.
inline constexpr std::chrono::milliseconds kStoppedTimeout{5'000};
inline constexpr uint32_t kDefaultMaxRestarts = 20;

// A caller pings a silent server after this long, and gives it twice as long to answer.
inline std::chrono::milliseconds ping_period(std::chrono::milliseconds recovery_timeout) {
  using std::chrono::milliseconds;
  return std::clamp(recovery_timeout / 12, milliseconds(250), milliseconds(5'000));
}

// The time by which a caller has given up on a silent server, plus one ping period.
inline std::chrono::milliseconds time_to_notice_silence(
    std::chrono::milliseconds recovery_timeout) {
  return 4 * ping_period(recovery_timeout);
}

}  // namespace graphfeed
