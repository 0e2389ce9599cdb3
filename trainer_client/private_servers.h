#pragma once

#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "graphfeed/proto/rpc/access.h"
#include "graphfeed/proto/supervised_server.h"

namespace graphfeed::client {

// Servers that belong to this process. They end with this object, or with the process however it
// ends. They listen on loopback, and use no TLS. Without GRAPHFEED_TOKEN, their token is made up.
class PrivateServers {
 public:
  PrivateServers(const std::string& folder, const OpenOptions& options,
                 const InterruptCheck& check);
  ~PrivateServers() { stop(); }

  // Of the server that runs the samplers.
  const std::string& address() const { return address_; }
  const rpc::Access& access() const { return access_; }
  // Throws if a server is gone for good. Thread-safe.
  void check();
  void stop();

 private:
  void watch(const std::stop_token& stop);

  std::string address_;
  rpc::Access access_;
  std::mutex mutex_;
  std::list<SupervisedServer> servers_;
  std::optional<Error> failure_;
  std::jthread watcher_;
};

}  // namespace graphfeed::client
