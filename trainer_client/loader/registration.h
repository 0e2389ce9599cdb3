#pragma once

#include <deque>
#include <memory>

#include "graphfeed/common/os/message_socket.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/trainer_client/loader/batch_memory.h"
#include "graphfeed/trainer_client/loader/batch_view.h"
#include "graphfeed/trainer_client/options.h"

namespace graphfeed::client {

// Names the batch that a trainer asks for. A peek does not disturb prefetching.
struct Pull {
  uint64_t epoch = 0;
  uint64_t step = 0;
  bool peek = false;
  // For a loader that takes requests: the wanted request, followed by those to build ahead.
  const std::deque<v1::BatchRequest>* requests = nullptr;
};

// A loader's registration with one server process. The server drops the loader when this object is
// destroyed.
class Registration {
 public:
  Registration(const rpc::Channel& channel, const v1::RegisterLoaderRequest& request,
               Transport transport, const InterruptCheck& check);
  ~Registration();

  const v1::RegisterLoaderReply& reply() const { return reply_; }
  bool shares_memory() const { return leases_ != nullptr; }

  // Blocks until the batch arrives or `check` throws. Only one pull may run at a time.
  BatchMemory pull(const Pull& pull, v1::PullBatchReply& reply, const InterruptCheck& check);
  // Blocks until the server has dropped the loader, or is found unreachable. A pull that is waiting
  // then fails. Thread-safe.
  void close();

 private:
  void ask_to_close();
  void attach_ring(const InterruptCheck& check);
  v1::PullBatchReply pull_locally(const v1::PullBatchRequest& request, const InterruptCheck& check);
  BatchMemory borrow(const v1::PullBatchRequest& request, v1::PullBatchReply& reply,
                     const InterruptCheck& check);
  BatchMemory receive(const v1::PullBatchRequest& request, v1::PullBatchReply& reply,
                      const InterruptCheck& check);

  rpc::Channel channel_;
  rpc::Call call_;
  v1::RegisterLoaderReply reply_;
  std::shared_ptr<SlotLeases> leases_;
  std::optional<MessageSocket> ring_socket_;  // Set if the server accepts pulls on it.
  std::shared_ptr<BufferPool> buffers_ = std::make_shared<BufferPool>();
  uint64_t sequence_ = 0;
  uint64_t last_request_ = 0;  // The number of the last request sent.
};

}  // namespace graphfeed::client
