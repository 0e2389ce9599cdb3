#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>

#include "graphfeed/trainer_client/loader/sampler_feed.h"

namespace graphfeed::client {

// Requests that are built ahead and delivered in order, at rising steps. Not thread-safe.
class RequestStream {
 public:
  RequestStream(std::shared_ptr<SamplerFeed> sampler, uint64_t epoch, uint64_t first_step = 0);
  ~RequestStream();

  // Whether it should be given another before the next front().
  bool has_room() const { return !closed_ && entries_.size() <= sampler_->prefetch(); }
  bool is_empty() const { return entries_.empty(); }
  uint64_t front_step() const { return front_step_; }
  uint64_t next_step() const { return front_step_ + entries_.size(); }

  void push(v1::BatchRequest request);
  // For a request that could not be made. Its error is the caller's to keep.
  void push_gap() { entries_.emplace_back(); }

  // Empty for a gap. After an error it may be asked for again.
  std::optional<BatchView> front(const InterruptCheck& check = never_interrupt);
  void pop();
  // Call it when the user is given an error of front(). A request that is at fault is passed over,
  // and one that was interrupted or lacked a server is kept, as a loader's step is.
  void pop_if_at_fault();

  // Frees the slots of the requests that are left.
  void close();

 private:
  using Queues = std::array<std::shared_ptr<RequestQueue>, 2>;

  struct Entry {
    std::optional<bool> of_links;              // Empty for a gap.
    std::shared_ptr<v1::BatchRequest> unsent;  // Until it is in a queue.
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
