#pragma once

#include <span>
#include <vector>

#include "graphfeed/sampler/batch/batch_seeds.h"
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
  std::vector<NodeIndex> negatives;         // In rows of k, or one pool of k.
  std::vector<NodeIndex> negative_sources;  // Without them, each link has a row, and is its source.
  std::vector<uint8_t> valid;               // In rows of k, unless all of a pool count.

  uint64_t size() const { return input_positions.size(); }
};

// Finds the seeds' ends, with one request to each other server. `links` goes by relation.
BatchCost read_links(const PartitionBook& book, const LoaderPlan& plan, const BatchSeeds& seeds,
                     RowGather& gather, std::vector<Links>& links);

// Whether they are pairs, and not edges. Throws if they are both, or cannot have the labels.
bool are_pairs(const google::protobuf::RepeatedPtrField<v1::RegisterLoaderRequest::Links>& links,
               const BatchSchema& batch);

}  // namespace graphfeed
