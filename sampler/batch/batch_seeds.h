#pragma once

#include <map>
#include <vector>

#include "graphfeed/sampler/batch/loader_plan.h"

namespace graphfeed {

// The seeds of one node type or relation. Every list but `indexes` may be empty.
struct SeedGroup {
  std::vector<uint64_t> indexes;   // Of the nodes or edges. For pairs, of their destinations.
  std::vector<NodeIndex> sources;  // Of pairs.
  std::vector<int64_t> input_positions;
  std::vector<int64_t> times;
  std::vector<NodeIndex> negatives;
  std::vector<NodeIndex> negative_sources;  // If empty, a negative uses its link's source.
};

struct ExcludedEdge {
  uint32_t relation;
  NodeIndex source;
  NodeIndex destination;
  int64_t time;
};

// The input of one batch: everything that differs between a loader's batches.
struct BatchSeeds {
  uint64_t epoch = 0;
  uint64_t step = 0;
  uint64_t global_size = 0;
  std::map<uint32_t, SeedGroup> groups;  // By node type or relation.
  std::vector<ExcludedEdge> excluded;    // In addition to a link batch's links.
};

// The seeds that the loader's schedule gives this rank at one step.
BatchSeeds scheduled_seeds(const LoaderPlan& plan, const SeedTable& table, uint64_t epoch,
                           uint64_t step);

}  // namespace graphfeed
