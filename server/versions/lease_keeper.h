#pragma once

#include <thread>

#include "graphfeed/server/versions/version_store.h"

namespace graphfeed {

// Closes the versions and views that are no longer used. A loader may go for hours without asking a
// peer for anything, so the peers are reminded of those that are used here.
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
