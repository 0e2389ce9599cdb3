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

// What set_epoch() or a loaded state has named, for the first pass that takes a batch.
struct NamedStart {
  uint64_t epoch = 0;
  uint64_t step = 0;
  bool is_taken = false;
};

// Where one pass over an epoch has got to. It counts only once it has been asked for a batch, since
// frameworks start passes just to see that they can.
struct Pass {
  std::shared_ptr<NamedStart> named;
  uint64_t number = 0;  // Zero until it counts.
  uint64_t epoch = 0;
  uint64_t step = 0;
  bool ended = false;  // It has been asked for a batch past the last.
  std::optional<std::chrono::steady_clock::time_point> last_delivery;
};

// No batch of a loader has more.
struct BatchBounds {
  uint64_t bytes = 0;
  std::vector<uint64_t> nodes;  // By node type.
  std::vector<uint64_t> edges;  // By relation, over all hops.
};

// A loader without tensors: what the C++ and the Python loaders are both made of. Thread-safe.
// Waits end when the batch arrives, when the loader is closed, when a server is lost for good
// or when `check` throws; after any of the last three, the same batch can be asked for again.
class Feed {
 public:
  // `device` is null for the CPU.
  Feed(std::shared_ptr<Connection> connection, std::shared_ptr<Subscription> subscription,
       std::shared_ptr<DeviceFeed> device, std::string label, bool in_step_with_others);

  const LoaderSchema& schema() const { return *schema_; }
  const std::string& label() const { return label_; }
  // Of what may be wrong with its options, for the user to see once.
  const std::vector<std::string>& warnings() const { return warnings_; }
  const BatchBounds& bounds() const { return bounds_; }
  uint64_t steps() const { return steps_; }
  uint64_t dropped_seeds() const { return dropped_seeds_; }
  bool shares_memory() const { return shares_memory_; }

  // Names the epoch of the next pass, which is otherwise the one after the last.
  void set_epoch(uint64_t epoch);
  Pass begin_pass();
  // The batch at the pass's step. Empty at the end of the epoch.
  std::optional<BatchView> current(Pass& pass, const InterruptCheck& check = never_interrupt);
  // Call it once that batch is sure to reach the user.
  void advance(Pass& pass);

  // Any one batch, without disturbing a pass or its prefetching.
  BatchView batch(uint64_t epoch, uint64_t step, const InterruptCheck& check = never_interrupt);

  LoaderStats stats();

  LoaderState state();
  // The next pass starts there, unless set_epoch() names another epoch. With `strict`, a state
  // with other terms is refused.
  void load_state(const LoaderState& state, bool strict);

  // Batches already delivered stay valid.
  void close();

 private:
  std::shared_ptr<Subscription> subscription() const;

  // Call these two with the mutex.
  bool has_named_start() const { return named_start_ && !named_start_->is_taken; }
  void start(Pass& pass);

  void note_progress(const Pass& pass);
  // With no pass, it is a peek.
  BatchView pull(uint64_t epoch, uint64_t step, Pass* pass, const InterruptCheck& check);

  ProcessBound<Connection> connection_;  // Keeps the version, and private servers running.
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
  std::shared_ptr<NamedStart> named_start_;  // The latest.
  LoaderStats stats_;
};

}  // namespace graphfeed::client
