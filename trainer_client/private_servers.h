#pragma once

#include <list>
#include <string>
#include <vector>

#include "graphfeed/common/child_process.h"
#include "graphfeed/common/interrupt.h"
#include "graphfeed/trainer_client/options.h"

namespace graphfeed::client {

// Servers that belong to this process. They end with this object, or with the process however it
// ends.
class PrivateServers {
 public:
  PrivateServers(const std::string& folder, const OpenOptions& options,
                 const InterruptCheck& check);
  ~PrivateServers();

  // Of the server that runs the samplers.
  const std::string& address() const { return addresses_.front(); }

 private:
  std::list<ChildProcess> servers_;
  std::vector<std::string> addresses_;
};

}  // namespace graphfeed::client
