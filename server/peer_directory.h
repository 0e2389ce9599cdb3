#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/sampler/cluster.h"

namespace graphfeed {

// Learns from the other servers which partitions each holds. Thread-safe.
class PeerDirectory {
 public:
  explicit PeerDirectory(const PartitionBook& book) : book_(book) {}

  // The list may include this server.
  void set_addresses(std::vector<std::string> addresses);

  // Blocks the first time, until the peers answer. Throws if one does not, if one serves another
  // partitioning, or if a partition has no holder; the next call then tries again.
  const Cluster& cluster();

 private:
  std::vector<std::string> ask_peers() const;

  const PartitionBook& book_;
  std::mutex mutex_;
  std::vector<std::string> addresses_;
  std::optional<Cluster> cluster_;
};

}  // namespace graphfeed
