#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "graphfeed/common/interrupt.h"
#include "graphfeed/trainer_client/loader/batch_view.h"
#include "graphfeed/trainer_client/loader/loader_state.h"
#include "graphfeed/trainer_client/loader/loader_stats.h"
#include "graphfeed/trainer_client/process_bound.h"

namespace graphfeed::client {

class Connection;
class DeviceFeed;
class Subscription;

// The start that set_epoch() or load_state() chose, for the first pass that takes a batch.
struct NamedStart {
  uint64_t epoch = 0;
  uint64_t step = 0;
  bool is_taken = false;
};

// The progress of one pass over an epoch. A pass counts only once it has been asked for a batch,
// since frameworks start passes just to check that a loader is iterable.
struct Pass {
  std::shared_ptr<NamedStart> named;
  uint64_t number = 0;  // Zero until the pass counts.
  uint64_t epoch = 0;
  uint64_t step = 0;
  bool ended = false;  // Whether a batch past the last has been asked for.
  std::optional<std::chrono::steady_clock::time_point> last_delivery;
};

// Upper bounds on the size of any batch of a loader.
struct BatchBounds {
  uint64_t bytes = 0;
  std::vector<uint64_t> nodes;  // By node type.
  std::vector<uint64_t> edges;  // By relation, over all hops.
};

// Tracks a loader's epoch and step, and pulls its batches. The C++ and Python Loader classes both
// wrap this, and convert its arrays to tensors. Thread-safe.
//
// current() and batch() block until the batch arrives. They throw if the loader is closed, if a
// server is gone for good, or if `check` throws. The step does not advance then, so the same batch
// can be asked for again.
class Feed {
 public:
  // `device` is null for the CPU. `in_step_with_others` says that ranks share the seeds, and so
  // must stay in the same epoch.
  Feed(std::shared_ptr<Connection> connection, std::shared_ptr<Subscription> subscription,
       std::shared_ptr<DeviceFeed> device, std::string label, bool in_step_with_others);

  const LoaderSchema& schema() const { return *schema_; }
  const std::string& label() const { return label_; }
  // Warnings about the loader's options, to show to the user once.
  const std::vector<std::string>& warnings() const { return warnings_; }
  const BatchBounds& bounds() const { return bounds_; }
  uint64_t steps() const { return steps_; }
  uint64_t dropped_seeds() const { return dropped_seeds_; }
  bool shares_memory() const { return shares_memory_; }

  // Sets the epoch of the next pass, which is otherwise the one after the last.
  void set_epoch(uint64_t epoch);
  Pass begin_pass();
  // The batch at the pass's step. Empty at the end of the epoch.
  std::optional<BatchView> current(Pass& pass, const InterruptCheck& check = never_interrupt);
  // Moves the pass to its next step. Call it once the current batch is sure to reach the user.
  void advance(Pass& pass);

  // Returns the batch at any epoch and step, without disturbing a pass or its prefetching.
  BatchView batch(uint64_t epoch, uint64_t step, const InterruptCheck& check = never_interrupt);

  LoaderStats stats();

  LoaderState state();
  // Makes the next pass start at the state's epoch and step, unless set_epoch() chooses another
  // epoch. With `strict`, it throws if the state comes from a loader that gives different batches.
  void load_state(const LoaderState& state, bool strict);

  // Pulls that are waiting then throw. Batches already delivered stay valid.
  void close();

 private:
  std::shared_ptr<Subscription> subscription() const;

  // Call these two with the mutex held.
  bool has_named_start() const { return named_start_ && !named_start_->is_taken; }
  void start(Pass& pass);

  void note_progress(const Pass& pass);
  // With a null `pass`, the pull is a peek: it does not disturb prefetching.
  BatchView pull(uint64_t epoch, uint64_t step, Pass* pass, const InterruptCheck& check);

  ProcessBound<Connection> connection_;  // Keeps the version pinned and private servers running.
  std::string label_;
  bool in_step_with_others_;
  std::shared_ptr<const LoaderSchema> schema_;
  uint64_t steps_;
  uint64_t dropped_seeds_;
  bool shares_memory_;
  BatchBounds bounds_;
  LoaderTerms terms_;
  std::vector<std::string> warnings_;
  ProcessBound<Subscription> subscription_;
  ProcessBound<DeviceFeed> device_;

  std::mutex mutex_;
  std::optional<Pass> latest_pass_;
  std::shared_ptr<NamedStart> named_start_;  // The most recent one.
  LoaderStats stats_;
};

}  // namespace graphfeed::client
