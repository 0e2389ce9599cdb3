#pragma once

#include <cstdint>
#include <vector>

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
};

}  // namespace graphfeed
