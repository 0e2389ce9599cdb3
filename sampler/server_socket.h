#pragma once

#include <chrono>
#include <mutex>

#include "graphfeed/common/os/child_process.h"
#include "graphfeed/common/work_context.h"
#include "graphfeed/proto/control.pb.h"

namespace graphfeed {

// A sampler's socket to its server, which grants it all its memory and may cancel its batch.
class ServerSocket final : public WorkContext {
 public:
  // Blocks. Empty once the server is gone.
  std::optional<MessageSocket::Message> next_command() const { return socket_.receive(); }
  // begin() starts a build for a job, and end() sends a command's report.
  void begin(std::string job);
  void end(const v1::SamplerReport& report) const;

  // Tells the server that this sampler is not stuck.
  void report_waiting() const;

  struct Grant {
    uint64_t bytes;
    UniqueFd ring_file;
  };
  // Blocks until the server lets the current slot grow to `needed` bytes, or throws the server's
  // error.
  Grant ask_for_slot(uint64_t needed);
  // Whether the server has denied memory to the current build.
  bool was_refused() const { return was_refused_; }

  uint64_t granted_working_bytes() const { return allowance(); }
  void give_up_working_memory() { reset_allowance(); }

  const std::string& job() const override { return job_; }
  void check() override;

 private:
  uint64_t allow(uint64_t needed) override;
  Grant ask(const v1::SamplerReport& request);

  const MessageSocket socket_{UniqueFd(kParentSocketFd)};
  std::string job_;
  std::mutex mutex_;  // A gather may have several threads.
  std::chrono::steady_clock::time_point next_look_;
  bool is_cancelled_ = false;
  bool was_refused_ = false;
};

}  // namespace graphfeed
