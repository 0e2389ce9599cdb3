#pragma once

#include <memory>
#include <mutex>

#include "graphfeed/trainer_client/loader/registration.h"
#include "graphfeed/trainer_client/server_channel.h"

namespace graphfeed::client {

// A loader that outlives its registrations: it keeps its request, and makes it again of a server
// that was restarted or out of reach. Since a pull names its batch, nothing else needs restoring.
// Thread-safe; pulls take turns.
class Subscription {
 public:
  Subscription(std::shared_ptr<ServerChannel> server, const Schema& graph,
               v1::RegisterLoaderRequest request, Transport transport, const InterruptCheck& check);

  const v1::RegisterLoaderRequest& options() const { return request_; }
  // These three are as the first registration found them.
  const v1::RegisterLoaderReply& reply() const { return reply_; }
  const std::shared_ptr<const LoaderSchema>& schema() const { return schema_; }
  bool shares_memory() const { return shares_memory_; }
  uint64_t reconnections() const { return reconnections_; }

  // A batch of a request may have a schema of its own.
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
  std::shared_ptr<Registration> registration_;  // Null while there is none that works.
};

}  // namespace graphfeed::client
