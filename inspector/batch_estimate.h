#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/inspector/memory_estimate.h"
#include "graphfeed/inspector/survey.h"

namespace graphfeed {

struct BatchOptions {
  std::vector<int64_t> fanouts;
  int64_t batch_size = 1024;
  std::string layout = "subgraph";
  std::vector<std::string> features;  // If empty, all floating-point features.
  std::optional<uint32_t> hosts;      // By default, one for each partition.
};

// Sums over some sampled batches.
struct BatchSums {
  uint64_t batches = 0;
  uint64_t seeds = 0;
  uint64_t nodes = 0;
  uint64_t edges = 0;
  uint64_t feature_bytes = 0;
  uint64_t remote_nodes = 0;
  uint64_t remote_bytes = 0;           // Bytes of remote features, as stored.
  std::vector<uint64_t> cached_bytes;  // For each cache size: how many of remote_bytes it holds.
  MemorySums memory;

  BatchSums& operator+=(const BatchSums& other);
  // The bytes of all the batches' tensors.
  uint64_t bytes() const;
};

struct HostTrial {
  uint32_t host = 0;
  BatchSums sums;
};

struct BatchEstimate {
  BatchOptions options;  // With the defaults filled in.
  bool seeds_from_mask = false;
  std::vector<uint64_t> cache_sizes;  // Doubling, up to one that holds every remote row.
  uint64_t suggested_cache = 0;
  std::vector<uint64_t> feature_budgets;
  std::vector<HostTrial> trials;
  BatchSums total;
};

// Samples the first few batches of a few hosts, as if each had one trainer. The seeds are the nodes
// of `seed_type`, or of all types if it is unset. If `mask` applies to those types, only its nodes
// are seeds.
BatchEstimate estimate_batches(const PartitionBook& book, const BatchOptions& options,
                               const TrainMask& mask, std::optional<uint32_t> seed_type);

}  // namespace graphfeed
