#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "graphfeed/deploy/standing_call.h"
#include "graphfeed/proto/control.pb.h"

namespace graphfeed {

// One host's communication with the job's other hosts, through their servers. It needs no central
// process, so it works the same under the launcher, Slurm and Kubernetes.
class HostPeers {
 public:
  HostPeers(const v1::Job& job, const std::string& own_address);

  // Waits until every host's server answers with a HostCard that agrees with `own`.
  // Returns host 0's card.
  v1::HostCard meet(const v1::HostCard& own, const InterruptCheck& check);

  // The first failure of another host, or success once all have finished. Empty until then.
  std::optional<v1::Verdict> verdict();

  // Tells the other hosts how this one ended.
  void announce(const v1::Verdict& verdict);
  // Whether every host has received the verdict, so that this host's server may stop.
  bool all_heard() const;

  // For a job whose trainers may be restarted. verdict() keeps the others' progress up to date.
  void publish(const v1::HostProgress& progress);
  const v1::HostProgress& progress_of(uint32_t rank) const { return progress_[rank]; }
  bool all_have_reached(const v1::HostProgress& goal) const;
  bool all_are_done(uint32_t attempt) const;
  std::optional<v1::Verdict> failure_in(uint32_t attempt) const;
  // Drops the tables on this host's server only.
  std::unique_ptr<StandingCall> drop_all_tables() const;

 private:
  template <typename Request, typename Reply>
  std::unique_ptr<StandingCall> stand(uint32_t rank, rpc::Method<Request, Reply> method,
                                      const Request& request = {}) const;
  std::optional<v1::Verdict> pushed_verdict();
  void follow(uint32_t rank);
  void acknowledge(uint32_t rank);

  const v1::Job& job_;
  std::vector<rpc::Channel> channels_;                  // By host rank.
  std::vector<std::unique_ptr<StandingCall>> watches_;  // Null once that host has finished.
  std::unique_ptr<StandingCall> inbox_;                 // Receives other hosts' end_job().
  std::unique_ptr<StandingCall> announcement_;
  std::unique_ptr<StandingCall> publication_;
  std::vector<v1::HostProgress> progress_;  // These two are by host rank.
  std::vector<std::unique_ptr<StandingCall>> followings_;
  std::list<rpc::Call> acknowledgements_;
  bool announcement_heard_ = false;
  bool failed_elsewhere_ = false;  // If so, the failed host tells the others.
};

// Sends the job's verdict to the other hosts, and keeps trying for a few seconds. It is for when
// they cannot get the verdict by watching this host's server.
void end_job(const v1::Job& job, const v1::Verdict& verdict);

}  // namespace graphfeed
