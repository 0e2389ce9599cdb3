#pragma once

#include "graphfeed/deploy/host_peers.h"
#include "graphfeed/deploy/trainers.h"

namespace graphfeed {

// Runs a host's trainers. When any trainer of the job fails, every host restarts its trainers.
// Each host goes through the stages of HostProgress, with two barriers: no table is dropped while
// an old trainer runs, and no new trainer starts before all tables are dropped.
// No method blocks.
class RestartingTrainers {
 public:
  struct Setup {
    const v1::Job& job;
    std::string server_address;
    uint32_t master_port;
    std::function<uint32_t()> choose_master_port;  // Called on host 0 only.
    HostPeers& peers;
    LinePump& pump;
    Reporter& reporter;
  };

  explicit RestartingTrainers(Setup setup);

  // Call it every few milliseconds. Returns this host's verdict once that is final.
  std::optional<v1::Verdict> advance();
  void ask_to_stop(bool interrupted);

 private:
  void start(uint32_t master_port);
  std::optional<v1::Verdict> watch();
  std::optional<v1::Verdict> await_the_others();
  void reach(v1::HostProgress::Stage stage);

  const Setup setup_;
  std::optional<Trainers> trainers_;
  std::optional<v1::Verdict> own_;  // The verdict of this host's trainers in this attempt.
  v1::HostProgress progress_;
  std::optional<v1::Verdict> first_failure_;
  std::unique_ptr<StandingCall> dropping_;
};

}  // namespace graphfeed
