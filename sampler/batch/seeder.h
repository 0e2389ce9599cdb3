#pragma once

#include <span>
#include <vector>

#include "graphfeed/sampler/batch/batch_draft.h"
#include "graphfeed/sampler/batch/links.h"

namespace graphfeed {

// The first stage of building a batch: writes the seeds' tensors, and adds the nodes from which the
// expansion starts.
template <typename Index>
class Seeder {
 public:
  Seeder(const Cluster& cluster, RowGather& gather, BatchDraft<Index>& draft)
      : cluster_(cluster), stored_(cluster.book()), gather_(gather), draft_(draft) {}

  void add_seeds(const EdgeView& view, const BatchSeeds& seeds);

 private:
  void add_node_seeds(uint32_t type, const SeedGroup& group);
  void add_links(uint32_t relation);
  void exclude(const BatchSeeds& seeds);
  void add_times(TensorKey key, std::span<const int64_t> times);
  // Adds nodes to the batch: `per_seed` of them for each seed from number `first_seed` on.
  template <typename Nodes>
  void add_nodes(uint32_t type, const Nodes& nodes, uint32_t first_seed, uint64_t per_seed,
                 int64_t* positions);

  const Cluster& cluster_;
  const EdgeView stored_;
  RowGather& gather_;
  BatchDraft<Index>& draft_;
  std::vector<Links> links_;  // By relation.
  uint32_t seed_count_ = 0;   // So far.
  std::vector<Index> narrowed_;
  std::vector<uint32_t> seed_numbers_;
};

}  // namespace graphfeed
