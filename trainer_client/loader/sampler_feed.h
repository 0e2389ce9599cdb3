#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graphfeed/trainer_client/connection.h"

namespace graphfeed::v1 {
class BatchRequest;
}

namespace graphfeed::client {

class RequestQueue;

// Gets batches on demand, through a pool of RequestQueues. The C++ and Python Sampler classes both
// wrap this, and convert its arrays to tensors. Thread-safe.
class SamplerFeed {
 public:
  SamplerFeed(const std::shared_ptr<Connection>& connection, v1::RegisterLoaderRequest options,
              const ClientOptions& own, const InterruptCheck& check);
  ~SamplerFeed();

  const std::string& label() const { return label_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  bool shares_memory() const { return shares_memory_; }
  uint32_t prefetch() const { return prefetch_; }

  // Blocks until the batch arrives. Throws if the sampler is closed meanwhile, or if `check`
  // throws.
  BatchView sample(v1::BatchRequest request, const InterruptCheck& check = never_interrupt);
  // Batches already delivered stay valid.
  void close();

 private:
  friend class RequestStream;
  struct Queues;

  // Throws once closed.
  std::shared_ptr<Queues> queues() const;
  // Returns a queue for the caller's exclusive use. When the result is dropped, the queue goes back
  // to the pool, or is destroyed, freeing its slots, if it still has requests.
  std::shared_ptr<RequestQueue> borrow(bool for_links, uint32_t prefetch,
                                       const InterruptCheck& check);
  std::shared_ptr<RequestQueue> lend(const std::shared_ptr<RequestQueue>& queue,
                                     bool for_links) const;
  std::shared_ptr<RequestQueue> open(const v1::RegisterLoaderRequest& options,
                                     const InterruptCheck& check) const;
  // Returns the batch of the queue's oldest request, uploaded if the sampler has a device.
  BatchView pull(RequestQueue& queue, const InterruptCheck& check);

  std::string label_;
  std::vector<std::string> warnings_;
  bool shares_memory_ = false;
  uint32_t prefetch_ = 0;
  ProcessBound<Queues> queues_;
};

}  // namespace graphfeed::client
