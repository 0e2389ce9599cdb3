#pragma once

#include <list>
#include <optional>

#include "graphfeed/common/os/child_process.h"
#include "graphfeed/deploy/line_pump.h"
#include "graphfeed/deploy/reporter.h"

namespace graphfeed {

// One host's trainer processes, each with torchrun's variables and under a guard.
class Trainers {
 public:
  Trainers(const v1::Job& job, const std::string& server_address, uint32_t master_port,
           uint32_t attempt, LinePump& pump, Reporter& reporter);
  // Stops the trainers that still run, and every process that any trainer started.
  ~Trainers();

  // The first failure, or success once all have exited with 0. Empty until then.
  std::optional<v1::Verdict> verdict();

  // Sends SIGTERM, or SIGINT if `interrupted`, so that scripts can save as they would on Ctrl-C.
  void ask_to_stop(bool interrupted = false);
  // After ask_to_stop(): whether the trainers and their descendants have ended, or time is up.
  bool have_stopped() const;

 private:
  struct Trainer {
    Trainer(uint32_t rank, const std::vector<std::string>& command, const SpawnOptions& options)
        : rank(rank), guard(command, options) {}

    uint32_t rank;
    ChildProcess guard;
    bool ended = false;
  };

  std::string host_label_;
  std::chrono::milliseconds time_to_stop_;
  std::optional<std::chrono::steady_clock::time_point> stop_by_;
  LinePump& pump_;
  std::list<Trainer> trainers_;
};

}  // namespace graphfeed
