#pragma once

#include <map>
#include <vector>

#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// The seeds of one node type or relation. All but the first may be empty.
struct SeedGroup {
  std::vector<uint64_t> indexes;   // Of the nodes or edges. For pairs, of their destinations.
  std::vector<NodeIndex> sources;  // Of pairs.
  std::vector<int64_t> input_positions;
  std::vector<int64_t> times;
  std::vector<NodeIndex> negatives;
  std::vector<NodeIndex> negative_sources;  // Without them, a negative has its link's source.
};

struct ExcludedEdge {
  uint32_t relation;
  NodeIndex source;
  NodeIndex destination;
  int64_t time;
};

// What sets one batch of a loader apart from the others.
struct BatchSeeds {
  uint64_t epoch = 0;
  uint64_t step = 0;
  uint64_t global_size = 0;
  std::map<uint32_t, SeedGroup> groups;  // By node type or relation.
  std::vector<ExcludedEdge> excluded;    // Besides a link batch's own links.
};

// From a loader's own seeds.
BatchSeeds scheduled_seeds(const LoaderPlan& plan, const SeedTable& table, uint64_t epoch,
                           uint64_t step);

}  // namespace graphfeed
