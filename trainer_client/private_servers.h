#pragma once

#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "graphfeed/proto/rpc/access.h"
#include "graphfeed/proto/supervised_server.h"

namespace graphfeed::client {

// Starts and supervises the servers of Graph::open. They end with this object, or with the process
// however it ends. They listen on loopback, without TLS. If GRAPHFEED_TOKEN is unset, they get a
// random token. The constructor blocks until they are up.
class PrivateServers {
 public:
  PrivateServers(const std::string& folder, const OpenOptions& options,
                 const InterruptCheck& check);
  ~PrivateServers() { stop(); }

  // The address of the server that runs the samplers.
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
