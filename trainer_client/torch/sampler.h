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

// Delivers a batch for each request of a sequence, in order, while later ones are built ahead. Not
// thread-safe. Destroying a stream frees the slots of the batches that it has not delivered.
class Stream {
 public:
  // Returns the next request, or nothing at the end. It is called on the thread that reads the
  // stream, ahead of the batch being delivered.
  using Source = std::function<std::optional<Request>()>;

  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Stream& stream) : stream_(&stream) {}

    // Blocks until the batch is ready, or throws its request's error.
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

  // Blocks until the next batch is ready, and returns nothing at the end. If a request is wrong,
  // its error is thrown in place of its batch, and the next call goes on to the following request.
  // If a server was unavailable, the next call retries the same request.
  std::optional<Batch> next();

  Iterator begin() { return Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }

 private:
  // Reads ahead from the source, and then says whether all requests have been delivered.
  bool has_ended();

  std::unique_ptr<client::RequestStream> requests_;
  Source source_;
  std::deque<std::exception_ptr> errors_;  // Errors of requests that could not be made.
};

// Builds batches on demand, for seeds that are given in each call. Thread-safe. Copies share the
// sampler, which closes when the last copy is destroyed. See docs/guides/requests.md.
class Sampler {
 public:
  explicit Sampler(std::shared_ptr<client::SamplerFeed> feed) : feed_(std::move(feed)) {}

  // Blocks until the batch is built. `epoch` and `step`, with the sampler's random seed, decide the
  // draws: with the same three, the same request gives the same batch.
  Batch sample(const Request& request, uint64_t epoch = 0, uint64_t step = 0) const;
  // Short forms for a request of only node IDs, or of only edge IDs.
  Batch sample(const at::Tensor& ids, uint64_t epoch = 0, uint64_t step = 0) const;
  Batch sample_links(const at::Tensor& edge_ids, uint64_t epoch = 0, uint64_t step = 0) const;

  // Returns a stream with a batch for each request. Its steps count up from `step`.
  Stream stream(Stream::Source requests, uint64_t epoch = 0, uint64_t step = 0) const {
    return {feed_, std::move(requests), epoch, step};
  }
  Stream stream(std::vector<Request> requests, uint64_t epoch = 0, uint64_t step = 0) const;

  // The transport in use: kShm or kGrpc.
  Transport transport() const {
    return feed_->shares_memory() ? Transport::kShm : Transport::kGrpc;
  }
  // Warnings about the options. They are also printed to stderr when the sampler is made.
  const std::vector<std::string>& warnings() const { return feed_->warnings(); }
  // Closes the sampler for all copies. Calls that are waiting then throw. Batches already delivered
  // stay valid.
  void close() { feed_->close(); }

 private:
  std::shared_ptr<client::SamplerFeed> feed_;
};

}  // namespace graphfeed
