#pragma once

#include <memory>
#include <mutex>

#include "graphfeed/trainer_client/loader/registration.h"
#include "graphfeed/trainer_client/server_channel.h"

namespace graphfeed::client {

// Keeps a loader registered through failures. It keeps the loader's options, and registers again
// with a server that has restarted or was unreachable. Since a pull names its batch, nothing else
// needs restoring. Thread-safe; concurrent pulls run one at a time.
class Subscription {
 public:
  Subscription(std::shared_ptr<ServerChannel> server, const Schema& graph,
               v1::RegisterLoaderRequest request, Transport transport, const InterruptCheck& check);

  const v1::RegisterLoaderRequest& options() const { return request_; }
  // These three come from the first registration.
  const v1::RegisterLoaderReply& reply() const { return reply_; }
  const std::shared_ptr<const LoaderSchema>& schema() const { return schema_; }
  bool shares_memory() const { return shares_memory_; }
  uint64_t reconnections() const { return reconnections_; }

  // Blocks until the batch arrives, reconnecting as needed, or until `check` throws. `own_schema`
  // replaces the loader's schema, for a request whose batch has other tensors.
  BatchView pull(const Pull& pull, v1::PullBatchReply& reply, const InterruptCheck& check,
                 std::shared_ptr<const LoaderSchema> own_schema = nullptr);
  // A pull that is waiting then fails.
  void close();

 private:
  std::shared_ptr<Registration> registration_at(const rpc::Channel& channel,
                                                const InterruptCheck& check);
  std::shared_ptr<Registration> exchange(std::shared_ptr<Registration> registration);
  void check_open() const;

  std::shared_ptr<ServerChannel> server_;
  v1::RegisterLoaderRequest request_;
  const Transport transport_;
  v1::RegisterLoaderReply reply_;
  std::shared_ptr<const LoaderSchema> schema_;
  bool shares_memory_ = false;
  std::atomic<uint64_t> reconnections_ = 0;
  std::atomic<bool> closed_ = false;

  std::timed_mutex pull_mutex_;
  std::mutex mutex_;
  std::shared_ptr<Registration> registration_;  // Null while disconnected.
};

}  // namespace graphfeed::client
