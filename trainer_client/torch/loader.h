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

// An iterable of batches over a fixed set of seeds. Each range-for over it is one epoch. Copies
// share the loader, which closes when the last copy is destroyed.
//
// Thread-safe, though each iterator is for one thread. begin() and ++ block until a batch is ready.
// They throw if the batch fails, if a server is gone for good, or if the loader is closed, so
// another thread can cancel a wait with close().
class Loader {
 public:
  // After an error the iterator stays at the same step, and both * and ++ retry that step.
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

  // Starts the next epoch, and blocks until its first batch is ready.
  Iterator begin() { return Iterator(feed_); }
  std::default_sentinel_t end() const { return {}; }

  // Which tensors each batch holds.
  const LoaderSchema& schema() const { return feed_->schema(); }
  // Upper bounds on a batch's bytes, nodes and edges. Most batches are far smaller.
  const BatchBounds& bounds() const { return feed_->bounds(); }
  // The number of steps in an epoch.
  uint64_t size() const { return feed_->steps(); }
  // How many seeds `drop_last` leaves out of an epoch, over all ranks.
  uint64_t dropped_seeds() const { return feed_->dropped_seeds(); }
  // The transport in use: kShm or kGrpc.
  Transport transport() const {
    return feed_->shares_memory() ? Transport::kShm : Transport::kGrpc;
  }

  // Warnings about the options. They are also printed to stderr when the loader is made.
  const std::vector<std::string>& warnings() const { return feed_->warnings(); }
  // Counts and times, summed over the batches delivered so far.
  LoaderStats stats() const { return feed_->stats(); }

  // The epoch and step of the next batch, for resuming in the middle of an epoch.
  LoaderState state_dict() const { return feed_->state(); }
  // Makes the next pass start at the saved epoch and step. With `strict`, it throws if the state
  // comes from a loader that gives different batches.
  void load_state_dict(const LoaderState& state, bool strict = true) {
    feed_->load_state(state, strict);
  }
  // Sets the epoch of the next pass, which is otherwise the one after the last. If ranks share the
  // seeds, it must be called after a pass that was left unfinished.
  void set_epoch(uint64_t epoch) { feed_->set_epoch(epoch); }
  // Returns the batch at any epoch and step, and blocks until it is built. Iteration is unaffected.
  Batch batch(uint64_t epoch, uint64_t step) { return Batch(feed_->batch(epoch, step)); }
  // Closes the loader for all copies, and frees its memory. Batches already delivered stay valid.
  void close() { feed_->close(); }

 private:
  std::shared_ptr<client::Feed> feed_;
};

}  // namespace graphfeed
