#pragma once

#include <list>
#include <string>
#include <vector>

#include "graphfeed/common/child_process.h"
#include "graphfeed/common/interrupt.h"
#include "graphfeed/trainer_client/options.h"

namespace graphfeed::client {

// How to start a server that reports to its parent, and how to hear that report.
std::vector<std::string> server_command(const std::string& folder,
                                        const std::vector<std::string>& arguments);
std::string wait_for_address(ChildProcess& server, const InterruptCheck& check);

// Servers that belong to this process. They end with this object, or with the process however it
// ends. They listen on loopback, and use no TLS.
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
