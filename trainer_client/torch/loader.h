#pragma once

#include <iterator>
#include <memory>
#include <optional>

#include "graphfeed/trainer_client/loader/feed.h"
#include "graphfeed/trainer_client/options.h"
#include "graphfeed/trainer_client/torch/batch.h"

namespace graphfeed {

using client::BatchBounds;
using client::LoaderSchema;

// A stream of batches. Each range-for over it is one epoch. Copies share the loader, which closes
// with the last of them. begin() and ++ block until a batch is ready, or throw.
class Loader {
 public:
  // After an error it stays at the same step: * and ++ both try that again.
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(std::shared_ptr<client::Feed> feed)
        : feed_(std::move(feed)), pass_(feed_->begin_pass()) {
      fetch();
    }

    const Batch& operator*() const { return batch_ ? *batch_ : fetch().value(); }
    const Batch* operator->() const { return &**this; }
    bool operator==(std::default_sentinel_t) const { return pass_.ended; }
    void operator++(int) { fetch(); }

    Iterator& operator++() {
      fetch();
      return *this;
    }

   private:
    const std::optional<Batch>& fetch() const {
      batch_.reset();
      if (const auto view = feed_->current(pass_)) {
        batch_.emplace(*view);
        feed_->advance(pass_);
      }
      return batch_;
    }

    std::shared_ptr<client::Feed> feed_;
    mutable client::Pass pass_;
    mutable std::optional<Batch> batch_;
  };

  explicit Loader(std::shared_ptr<client::Feed> feed) : feed_(std::move(feed)) {}

  Iterator begin() { return Iterator(feed_); }
  std::default_sentinel_t end() const { return {}; }

  // What each batch holds, and the most that one can hold.
  const LoaderSchema& schema() const { return feed_->schema(); }
  const BatchBounds& bounds() const { return feed_->bounds(); }
  // Steps in an epoch.
  uint64_t size() const { return feed_->steps(); }
  uint64_t dropped_seeds() const { return feed_->dropped_seeds(); }
  Transport transport() const {
    return feed_->shares_memory() ? Transport::kShm : Transport::kGrpc;
  }

  // They are printed too, when the loader is made.
  const std::vector<std::string>& warnings() const { return feed_->warnings(); }
  LoaderStats stats() const { return feed_->stats(); }

  LoaderState state_dict() const { return feed_->state(); }
  void load_state_dict(const LoaderState& state, bool strict = true) {
    feed_->load_state(state, strict);
  }
  void set_epoch(uint64_t epoch) { feed_->set_epoch(epoch); }
  // Any one batch. It advances nothing.
  Batch batch(uint64_t epoch, uint64_t step) { return Batch(feed_->batch(epoch, step)); }
  void close() { feed_->close(); }

 private:
  std::shared_ptr<client::Feed> feed_;
};

}  // namespace graphfeed
