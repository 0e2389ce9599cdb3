#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>

#include "graphfeed/trainer_client/loader/sampler_feed.h"

namespace graphfeed::client {

// A sequence of requests whose batches are built ahead and delivered in order, at consecutive
// steps. The C++ and Python Stream classes both wrap this. Not thread-safe.
class RequestStream {
 public:
  RequestStream(std::shared_ptr<SamplerFeed> sampler, uint64_t epoch, uint64_t first_step = 0);
  ~RequestStream();

  // Whether the caller should push another request before the next front().
  bool has_room() const { return !closed_ && entries_.size() <= sampler_->prefetch(); }
  bool is_empty() const { return entries_.empty(); }
  uint64_t front_step() const { return front_step_; }
  uint64_t next_step() const { return front_step_ + entries_.size(); }

  void push(v1::BatchRequest request);
  // Holds the place of a request that could not be made. The caller keeps its error.
  void push_gap() { entries_.emplace_back(); }

  // Blocks until the oldest request's batch arrives, or returns nothing for a gap. After an error
  // it may be called again.
  std::optional<BatchView> front(const InterruptCheck& check = never_interrupt);
  void pop();
  // Call it when an error from front() is passed to the user. It drops the request if the request
  // caused the error. After an interrupt or a lost server it keeps the request, to be retried.
  void pop_if_at_fault();

  // Frees the slots of the requests that are left.
  void close();

 private:
  using Queues = std::array<std::shared_ptr<RequestQueue>, 2>;

  struct Entry {
    std::optional<bool> of_links;              // Empty for a gap.
    std::shared_ptr<v1::BatchRequest> unsent;  // Null once the request is in a queue.
  };

  RequestQueue& fill_queues(const InterruptCheck& check);

  std::shared_ptr<SamplerFeed> sampler_;
  uint64_t epoch_;
  uint64_t front_step_;
  std::deque<Entry> entries_;
  bool front_is_at_fault_ = false;
  bool closed_ = false;
  ProcessBound<Queues> queues_;
};

}  // namespace graphfeed::client
