#pragma once

#include <span>
#include <vector>

#include "graphfeed/sampler/batch/loader_plan.h"
#include "graphfeed/sampler/rows/row_gather.h"

namespace graphfeed {

// One relation's share of a link batch's seeds.
struct Links {
  std::vector<int64_t> input_positions;
  std::vector<int64_t> times;  // Empty without `time`.
  Scratch<EdgeIndex> edges;    // Empty for pairs.
  Scratch<UserId> ids;         // -1 for pairs.
  Scratch<NodeIndex> sources;
  Scratch<NodeIndex> destinations;
  std::vector<NodeIndex> negatives;  // k for each link, or one pool of k.
  std::vector<uint8_t> valid;        // k for each link, unless all of a pool count.

  uint64_t size() const { return input_positions.size(); }
};

// Sorts the seeds at `rows` by relation and finds their ends, with one request to each other
// server.
BatchCost read_links(const PartitionBook& book, const LoaderPlan& plan, const SeedTable& seeds,
                     std::span<const uint64_t> rows, RowGather& gather, std::vector<Links>& links);

}  // namespace graphfeed
