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
  std::optional<DType> time_dtype;       // Set if each seed has a neighbourhood of its own.
  std::vector<uint32_t> seed_relations;  // Those that a link loader was given, in order.
};

}  // namespace graphfeed
