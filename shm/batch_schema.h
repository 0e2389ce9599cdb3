#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graphfeed/common/dtype.h"

namespace graphfeed {

// What each batch of a loader holds.
struct BatchSchema {
  // For each node type or relation, positions in its list of features.
  using FeatureLists = std::vector<std::vector<uint32_t>>;

  uint32_t hops = 0;
  bool blocks = false;  // The layout: blocks or subgraph.
  bool edge_ids = false;
  FeatureLists features;
  FeatureLists labels;
  FeatureLists edge_features;
  bool links = false;
  FeatureLists edge_labels;
  uint32_t negatives = 0;
  std::optional<DType> time_dtype;       // Set under `time`.
  std::vector<uint32_t> seed_relations;  // Those that a link loader was given, in order.
  // By node type, or empty: how many nodes have their `features` in the trainer's device cache.
  std::vector<uint64_t> cached_rows;
  bool widen = false;
  bool shared_negatives = false;  // One pool for the batch, and not some for each link.
  bool compressed = false;
  // Whether those `features` that are stored in 8 or 4 bits stay so, until they are on the device.
  bool quantized = false;
  bool disjoint = false;
  uint32_t walk_length = 0;  // Zero if it has no walks.
  bool visits = false;       // Its hops join nodes to those that walks visit, and have no edges.

  bool operator==(const BatchSchema&) const = default;

  bool has_subgraph_per_seed() const { return disjoint || time_dtype; }
  uint64_t cached_rows_of(uint32_t type) const {
    return type < cached_rows.size() ? cached_rows[type] : 0;
  }
  // Of one of `features`, as the model gets it.
  DType delivered_dtype(DType stored) const {
    const bool is_half = stored == DType::kFloat16 || stored == DType::kBFloat16;
    return widen && is_half ? DType::kFloat32 : stored;
  }
};

}  // namespace graphfeed
