#pragma once

#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

enum class Bottleneck { kTrainer, kSamplers, kTransport };

// Sums over the batches that a loader has delivered.
struct LoaderStats : BatchCost {
  uint64_t batches = 0;
  double wait_seconds = 0;  // How long the trainer waited for them.
  uint64_t thinned_batches = 0;
  uint64_t reconnections = 0;
  uint64_t uploaded_bytes = 0;
  uint64_t device_cached_rows = 0;

  // These three add up to the time spent in passes, from each pass's first batch on.
  double trainer_seconds = 0;    // Between pulls.
  double starved_seconds = 0;    // Waiting for a batch to be built.
  double transport_seconds = 0;  // Receiving a batch that has been built.

  // The feature_memory that the server last advised, in bytes. Zero if all rows fit in memory.
  uint64_t advised_feature_memory = 0;

  // Which part limits the speed of training.
  Bottleneck bottleneck() const {
    // Below this share, more samplers would gain next to nothing.
    constexpr double kNotable = 0.1;
    if (starved_seconds > kNotable * (trainer_seconds + starved_seconds + transport_seconds))
      return Bottleneck::kSamplers;
    return transport_seconds > trainer_seconds ? Bottleneck::kTransport : Bottleneck::kTrainer;
  }
};

}  // namespace graphfeed
