#pragma once

#include <thread>

#include "graphfeed/common/os/file.h"
#include "graphfeed/trainer_client/server_channel.h"

namespace graphfeed::client {

// Keeps one version of a graph from being pruned. While a gRPC call stays open, the server holds
// the version on all hosts. A file lock on this host's copy covers the time that a server takes to
// restart.
class VersionPin {
 public:
  // Blocks until the server holds the version that `choice` names.
  VersionPin(std::shared_ptr<ServerChannel> server, v1::DescribeRequest choice,
             const InterruptCheck& check);

  const v1::DescribeReply& description() const { return description_; }

 private:
  v1::DescribeReply hold(const v1::DescribeRequest& request, const InterruptCheck& check);
  void hold_through_restarts(const std::stop_token& stop);

  const std::shared_ptr<ServerChannel> server_;
  std::unique_ptr<rpc::Call> call_;
  v1::DescribeReply description_;
  UniqueFd lock_;
  std::jthread thread_;
};

}  // namespace graphfeed::client
