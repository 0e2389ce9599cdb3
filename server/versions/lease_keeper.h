#pragma once

#include <thread>

#include "graphfeed/server/versions/version_store.h"

namespace graphfeed {

// Closes versions and views that are no longer used, from its own thread. A loader may go for hours
// without calling a peer, so this also renews the lease, at each peer, of the versions in use here.
class LeaseKeeper {
 public:
  // `peers` is empty for a server that is alone.
  LeaseKeeper(VersionStore& versions, std::vector<std::string> peers,
              std::chrono::milliseconds recovery_timeout);

 private:
  void run(const std::stop_token& stop) const;

  VersionStore& versions_;
  const std::vector<std::string> peers_;
  const std::chrono::milliseconds recovery_timeout_;
  std::jthread thread_;
};

}  // namespace graphfeed
