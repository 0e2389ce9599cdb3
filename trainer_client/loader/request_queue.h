#pragma once

#include <deque>

#include "graphfeed/trainer_client/loader/subscription.h"

namespace graphfeed::client {

// A loader that takes requests, and answers them in order. A sampler has one for each thread or
// stream that is using it, so that none waits for another's batch. Only close() is thread-safe.
class RequestQueue {
 public:
  RequestQueue(std::shared_ptr<ServerChannel> server, const Schema& graph,
               const v1::RegisterLoaderRequest& options, Transport transport,
               const InterruptCheck& check)
      : subscription_(std::move(server), graph, options, transport, check) {}

  const Subscription& subscription() const { return subscription_; }
  bool is_idle() const { return requests_.empty(); }

  uint32_t prefetch() const { return subscription_.reply().prefetch(); }

  // There may be one more than the prefetch. All are built from the next front() on.
  void push(v1::BatchRequest request);
  // The oldest request's batch. It may be asked for again.
  BatchView front(const InterruptCheck& check);
  void pop();

  void close() { subscription_.close(); }

 private:
  // Null for the loader's own.
  std::shared_ptr<const LoaderSchema> schema_for(const v1::BatchRequest& request);

  Subscription subscription_;
  std::deque<v1::BatchRequest> requests_;
  uint64_t last_number_ = 0;
  bool is_in_doubt_ = false;
  bool has_delivered_ = false;                       // The front's batch.
  std::shared_ptr<const LoaderSchema> link_schema_;  // Of the latest request for links.
};

}  // namespace graphfeed::client
