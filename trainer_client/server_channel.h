#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/trainer_client/private_servers.h"

namespace graphfeed::client {

// The way to a graph's server, through restarts and lost connections, and to another of its cluster
// if it is gone for good. Thread-safe.
class ServerChannel {
 public:
  // Waits for the server to come up. `servers` is null unless the server is one of them.
  ServerChannel(const std::string& address, const rpc::Access& access,
                std::chrono::milliseconds timeout, std::unique_ptr<PrivateServers> servers,
                const InterruptCheck& check);

  const v1::DescribeReply& description() const { return description_; }
  std::string address() { return channel().address(); }

  // It must pass the check that it is given to all that waits.
  using Action = std::function<void(const rpc::Channel&, const InterruptCheck&)>;
  // Runs the action, and again for as long as its connection fails, up to the server's recovery
  // timeout. It then goes on at another server, if those that are left have the whole graph.
  void persist(const Action& action, const InterruptCheck& check);

  // Ends all waits, and stops any private servers. Call it once.
  void close();

 private:
  rpc::Channel channel();
  bool move_from(const rpc::Channel& lost, const InterruptCheck& check);
  void check_peers(const InterruptCheck& check);

  std::unique_ptr<PrivateServers> servers_;
  v1::DescribeReply description_;
  std::atomic<bool> closed_ = false;
  std::mutex mutex_;
  rpc::Channel channel_;
};

}  // namespace graphfeed::client
