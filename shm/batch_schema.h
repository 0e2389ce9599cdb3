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
  std::vector<uint32_t> seed_relations;  // The relations of a link loader's seeds, in order.
  // By node type, or empty: how many nodes have their `features` in the trainer's device cache.
  std::vector<uint64_t> cached_rows;
  bool widen = false;
  bool shared_negatives = false;  // One pool for the whole batch, instead of some for each link.
  bool compressed = false;
  // Whether `features` that are stored in 8 or 4 bits are decoded only on the trainer's device.
  bool quantized = false;
  bool disjoint = false;
  uint32_t walk_length = 0;  // Zero if it has no walks.
  // Whether hops connect nodes to those that walks visit, instead of holding edges.
  bool visits = false;

  bool operator==(const BatchSchema&) const = default;

  bool has_subgraph_per_seed() const { return disjoint || time_dtype; }
  uint64_t cached_rows_of(uint32_t type) const {
    return type < cached_rows.size() ? cached_rows[type] : 0;
  }
  // The dtype in which the model receives one of `features`.
  DType delivered_dtype(DType stored) const {
    const bool is_half = stored == DType::kFloat16 || stored == DType::kBFloat16;
    return widen && is_half ? DType::kFloat32 : stored;
  }
};

}  // namespace graphfeed
