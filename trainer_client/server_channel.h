#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/trainer_client/private_servers.h"

namespace graphfeed::client {

// The connection to a graph's server. It reconnects after restarts and network failures, and moves
// to a peer if the server is gone for good. Thread-safe.
class ServerChannel {
 public:
  // Blocks until the server is up, for at most `timeout`. `servers` is null unless the server is a
  // private one.
  ServerChannel(const std::string& address, const rpc::Access& access,
                std::chrono::milliseconds timeout, std::unique_ptr<PrivateServers> servers,
                const InterruptCheck& check);

  const v1::DescribeReply& description() const { return description_; }
  std::string address() { return channel().address(); }

  // An action must pass the check that it is given to every call that blocks.
  using Action = std::function<void(const rpc::Channel&, const InterruptCheck&)>;
  // Runs the action, and retries it while its connection fails, up to the server's recovery
  // timeout. It then moves to a peer, if the remaining servers hold the whole graph, and otherwise
  // throws. `check` cancels it by throwing.
  void persist(const Action& action, const InterruptCheck& check);

  // Cancels all waits, and stops any private servers. Call it once.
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
