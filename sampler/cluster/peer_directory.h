#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/proto/rpc/outage.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Asks the other servers which partitions they hold, and asks again when one becomes unavailable.
// This handles late starts, restarts, lost connections and failover. Thread-safe.
class PeerDirectory {
 public:
  using Action = std::function<void(const std::shared_ptr<const Cluster>&, bool is_retry)>;

  // `addresses` may include this process, which a server recognises by `server_id`.
  PeerDirectory(const RowStore& store, std::vector<std::string> addresses,
                std::chrono::milliseconds recovery_timeout, std::string server_id = {});

  const std::vector<std::string>& addresses() const { return addresses_; }

  // Runs the action, and retries it while a server is unavailable, up to the recovery timeout.
  // `while_waiting` may throw to cancel. Throws at once if a peer has a different partitioning, or
  // if all peers answer and none holds some partition.
  void run(const Action& action, const InterruptCheck& while_waiting);

  // Throws if a peer that answers has a different partitioning. With `needs_all`, also throws if
  // some partition has no holder that answers.
  void check_peers(bool needs_all);

  // The versions that each peer has. Unless `waits` is set, slow peers are left out.
  std::vector<v1::DescribeReply> list_versions(bool waits, const InterruptCheck& check);

 private:
  class Census;

  std::shared_ptr<const Cluster> current();
  std::shared_ptr<const Cluster> adopt(const Census& census);
  void complete(Census& census, rpc::Outage& outage, const InterruptCheck& check) const;

  const RowStore& store_;
  const PartitionBook& book_;
  const std::vector<std::string> addresses_;
  const std::chrono::milliseconds recovery_timeout_;
  const std::string server_id_;

  std::mutex mutex_;
  std::shared_ptr<const Cluster> cluster_;
  // If a peer was missing, when to ask again, so that its replicas do not carry its load for ever.
  std::optional<rpc::Outage::Clock::time_point> expiry_;
};

}  // namespace graphfeed
