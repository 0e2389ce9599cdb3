#pragma once

#include <chrono>
#include <string>
#include <thread>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// The launcher's end of a host's standard input. It sends the job and then a heartbeat, from a
// thread of its own so that a blocked terminal does not stop it. It closes the pipe on a stop
// signal or when it is destroyed. If the signal is SIGINT, it first passes that on to the host.
class Lifeline {
 public:
  Lifeline(UniqueFd pipe, std::string job);

 private:
  std::jthread thread_;
};

// The host's end of the pipe. Call it after reading the job. It records a stop signal: SIGINT if
// the launcher passes that on, and SIGHUP if the input closes or is silent for too long, as when
// the launcher's network is down.
void watch_lifeline(std::chrono::milliseconds recovery_timeout);

// How long either end tolerates a silent connection. TCP doubles its pauses between retries, so a
// connection that recovers just within the recovery timeout may stay silent for as long again.
inline std::chrono::milliseconds longest_silence(std::chrono::milliseconds recovery_timeout) {
  return 2 * recovery_timeout + std::chrono::seconds(10);
}

}  // namespace graphfeed
