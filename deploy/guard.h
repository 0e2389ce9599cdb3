#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "graphfeed/common/os/child_process.h"
#include "graphfeed/common/os/programs.h"
#include "graphfeed/proto/control.pb.h"

namespace graphfeed {

// Wraps a command in graphfeed-guard, with the job's stop timeout.
template <typename Words>
std::vector<std::string> guarded(const v1::Job& job, const Words& command) {
  std::vector<std::string> words{find_program("graphfeed-guard"),
                                 std::to_string(job.stop_timeout_ms())};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

// The longest that a guard takes to stop its trainer. The host waits a little longer than this, and
// the launcher longer still.
inline std::chrono::milliseconds time_to_stop(const v1::Job& job) {
  return std::chrono::milliseconds(job.stop_timeout_ms()) + std::chrono::seconds(3);
}

}  // namespace graphfeed
