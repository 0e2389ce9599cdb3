#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graphfeed/proto/control.pb.h"
#include "graphfeed/proto/rpc_client.h"

namespace graphfeed {

// One host's dealings with the job's other hosts, through their servers. There is no coordinator,
// so it works the same under the launcher, Slurm and Kubernetes.
class HostPeers {
 public:
  HostPeers(const v1::Job& job, const std::string& own_address);

  // Waits until every host's server answers and agrees with `own`. Returns host 0's card.
  v1::HostCard meet(const v1::HostCard& own, const InterruptCheck& check);

  // The first failure of another host, or success once all have finished. Empty until then.
  std::optional<v1::Verdict> verdict();

  // Tells the other hosts how this one ended.
  void announce(const v1::Verdict& verdict);
  // Whether they have all heard it, so that this host's server may go.
  bool all_heard() const { return announcement_ && announcement_->answered(); }

 private:
  const v1::Job& job_;
  std::vector<rpc::Channel> channels_;               // By host rank.
  std::vector<std::unique_ptr<rpc::Call>> watches_;  // Null once that host has finished.
  std::unique_ptr<rpc::Call> announcement_;
};

// Tells the other hosts, for a few seconds, that this one will not be coming.
void abort_job(const v1::Job& job, const v1::Verdict& verdict);

}  // namespace graphfeed
