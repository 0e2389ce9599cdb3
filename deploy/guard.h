#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "graphfeed/common/os/child_process.h"
#include "graphfeed/common/os/programs.h"
#include "graphfeed/proto/control.pb.h"

namespace graphfeed {

// A command under graphfeed-guard, which gives it the job's time to stop.
template <typename Words>
std::vector<std::string> guarded(const v1::Job& job, const Words& command) {
  std::vector<std::string> words{find_program("graphfeed-guard"),
                                 std::to_string(job.stop_timeout_ms())};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

// The longest that a guard takes. Each layer above waits a little longer.
inline std::chrono::milliseconds time_to_stop(const v1::Job& job) {
  return std::chrono::milliseconds(job.stop_timeout_ms()) + std::chrono::seconds(3);
}

}  // namespace graphfeed
