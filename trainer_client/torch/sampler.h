#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "graphfeed/trainer_client/loader/request_stream.h"
#include "graphfeed/trainer_client/torch/batch.h"

namespace graphfeed {

// The batches of some requests, built ahead and delivered in order. Not thread-safe. Destroying it
// frees the slots of those that are left.
class Stream {
 public:
  // Gives the next request, or nothing at the end.
  using Source = std::function<std::optional<Request>()>;

  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Stream& stream) : stream_(&stream) {}

    // It is this that waits, and that throws a request's error.
    const Batch& operator*() const {
      is_taken_ = true;
      return batch_ ? *batch_ : (batch_ = stream_->next()).value();
    }
    const Batch* operator->() const { return &**this; }
    bool operator==(std::default_sentinel_t) const { return !batch_ && stream_->has_ended(); }
    void operator++(int) { ++*this; }

    Iterator& operator++() {
      if (!std::exchange(is_taken_, false)) stream_->next();
      batch_.reset();
      return *this;
    }

   private:
    Stream* stream_;
    mutable std::optional<Batch> batch_;
    mutable bool is_taken_ = false;
  };

  Stream(std::shared_ptr<client::SamplerFeed> feed, Source source, uint64_t epoch,
         uint64_t step = 0)
      : requests_(std::make_unique<client::RequestStream>(std::move(feed), epoch, step)),
        source_(std::move(source)) {}

  // Empty at the end. A request's error is thrown in its place, and the next call goes on.
  std::optional<Batch> next();

  Iterator begin() { return Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }

 private:
  // Reads ahead first.
  bool has_ended();

  std::unique_ptr<client::RequestStream> requests_;
  Source source_;
  std::deque<std::exception_ptr> errors_;  // Of the requests that could not be made.
};

// Batches on demand. Thread-safe. Copies share the sampler, which closes with the last of them.
class Sampler {
 public:
  explicit Sampler(std::shared_ptr<client::SamplerFeed> feed) : feed_(std::move(feed)) {}

  Batch sample(const Request& request, uint64_t epoch = 0, uint64_t step = 0) const;
  Batch sample(const at::Tensor& ids, uint64_t epoch = 0, uint64_t step = 0) const;
  Batch sample_links(const at::Tensor& edge_ids, uint64_t epoch = 0, uint64_t step = 0) const;

  Stream stream(Stream::Source requests, uint64_t epoch = 0, uint64_t step = 0) const {
    return {feed_, std::move(requests), epoch, step};
  }
  Stream stream(std::vector<Request> requests, uint64_t epoch = 0, uint64_t step = 0) const;

  Transport transport() const {
    return feed_->shares_memory() ? Transport::kShm : Transport::kGrpc;
  }
  const std::vector<std::string>& warnings() const { return feed_->warnings(); }
  void close() { feed_->close(); }

 private:
  std::shared_ptr<client::SamplerFeed> feed_;
};

}  // namespace graphfeed
