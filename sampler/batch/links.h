#pragma once

#include <span>
#include <vector>

#include "graphfeed/sampler/batch/batch_seeds.h"
#include "graphfeed/sampler/rows/row_gather.h"

namespace graphfeed {

// A link batch's seeds of one relation.
struct Links {
  std::vector<int64_t> input_positions;
  std::vector<int64_t> times;  // Empty without `time`.
  Scratch<EdgeIndex> edges;    // Empty for pairs.
  Scratch<UserId> ids;         // -1 for pairs.
  Scratch<NodeIndex> sources;
  Scratch<NodeIndex> destinations;
  std::vector<NodeIndex> negatives;  // In rows of k, or one pool of k.
  // If empty, row i of `negatives` uses the source of link i.
  std::vector<NodeIndex> negative_sources;
  std::vector<uint8_t> valid;  // In rows of k. Empty for a pool that is not strict.

  uint64_t size() const { return input_positions.size(); }
};

// Finds the seeds' ends, with one request to each other server. `links` is indexed by relation.
BatchCost read_links(const PartitionBook& book, const LoaderPlan& plan, const BatchSeeds& seeds,
                     RowGather& gather, std::vector<Links>& links);

// Whether the links are given as pairs, not stored edges. Throws if the two are mixed, or if the
// batch wants stored labels for pairs.
bool are_pairs(const google::protobuf::RepeatedPtrField<v1::RegisterLoaderRequest::Links>& links,
               const BatchSchema& batch);

}  // namespace graphfeed
