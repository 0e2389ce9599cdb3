#pragma once

#include <chrono>
#include <string>
#include <thread>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// The launcher's end of a host's standard input. It sends the job and then a heartbeat, from a
// thread of its own so that a blocked terminal does not stop it. It closes on a stop signal, which
// it passes on if that is SIGINT, or when destroyed.
class Lifeline {
 public:
  Lifeline(UniqueFd pipe, std::string job);

 private:
  std::jthread thread_;
};

// The host's end, once it has read the job. It notes SIGINT if that is passed on, and SIGHUP when
// the input closes or has been silent for too long, as when the launcher's network is gone.
void watch_lifeline(std::chrono::milliseconds recovery_timeout);

// How long either end bears a silent link. TCP doubles its pauses, so one that heals just within
// the recovery timeout may stay silent for as long again.
inline std::chrono::milliseconds longest_silence(std::chrono::milliseconds recovery_timeout) {
  return 2 * recovery_timeout + std::chrono::seconds(10);
}

}  // namespace graphfeed
