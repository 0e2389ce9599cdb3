#pragma once

#include <memory>
#include <mutex>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc_client.h"
#include "graphfeed/trainer_client/batch_memory.h"
#include "graphfeed/trainer_client/batch_view.h"
#include "graphfeed/trainer_client/options.h"

namespace graphfeed::client {

// A loader as one server knows it. The server drops the loader when this is destroyed.
class Registration {
 public:
  Registration(const rpc::Channel& channel, const Schema& graph,
               const v1::RegisterLoaderRequest& request, Transport transport,
               const InterruptCheck& check);
  ~Registration();

  const v1::RegisterLoaderReply& reply() const { return reply_; }
  const std::shared_ptr<const LoaderSchema>& schema() const { return schema_; }
  bool shares_memory() const { return leases_ != nullptr; }

  // Thread-safe; pulls take turns.
  BatchView pull(uint64_t epoch, uint64_t step, bool peek, BatchCost& cost,
                 const InterruptCheck& check);

  // Returns once the server has let go, or cannot be reached. A pull that is waiting then fails.
  void close();

 private:
  void attach_ring(const InterruptCheck& check);
  BatchMemory borrow(const std::string& request, v1::PullBatchReply& reply,
                     const InterruptCheck& check);
  BatchMemory receive(const std::string& request, v1::PullBatchReply& reply,
                      const InterruptCheck& check);

  rpc::Channel channel_;
  rpc::Call call_;
  v1::RegisterLoaderReply reply_;
  std::shared_ptr<const LoaderSchema> schema_;
  std::shared_ptr<SlotLeases> leases_;
  std::shared_ptr<BufferPool> buffers_ = std::make_shared<BufferPool>();
  std::timed_mutex pull_mutex_;
  uint64_t sequence_ = 0;
};

}  // namespace graphfeed::client
