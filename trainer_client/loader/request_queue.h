#pragma once

#include <deque>

#include "graphfeed/trainer_client/loader/subscription.h"

namespace graphfeed::client {

// A loader on the server that takes requests, and answers them in order. A SamplerFeed has one for
// each thread or stream that is using it, so that none waits for another's batch. Only close() is
// thread-safe.
class RequestQueue {
 public:
  RequestQueue(std::shared_ptr<ServerChannel> server, const Schema& graph,
               const v1::RegisterLoaderRequest& options, Transport transport,
               const InterruptCheck& check)
      : subscription_(std::move(server), graph, options, transport, check) {}

  const Subscription& subscription() const { return subscription_; }
  bool is_idle() const { return requests_.empty(); }

  uint32_t prefetch() const { return subscription_.reply().prefetch(); }

  // The queue may hold up to prefetch() + 1 requests. They are sent to be built by the next
  // front().
  void push(v1::BatchRequest request);
  // Blocks until the oldest request's batch arrives. Until pop(), it may be called again.
  BatchView front(const InterruptCheck& check);
  void pop();

  void close() { subscription_.close(); }

 private:
  // The schema of a link request's batch, or null if the loader's schema applies.
  std::shared_ptr<const LoaderSchema> schema_for(const v1::BatchRequest& request);

  Subscription subscription_;
  std::deque<v1::BatchRequest> requests_;
  uint64_t last_number_ = 0;
  bool is_in_doubt_ = false;
  bool has_delivered_ = false;                       // Whether front()'s batch has arrived.
  std::shared_ptr<const LoaderSchema> link_schema_;  // From the latest request for links.
};

}  // namespace graphfeed::client
