#pragma once

#include <span>
#include <vector>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/neighbor_picker.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

// Picks neighbours wherever the nodes live: one request to each other server, in flight while the
// local nodes are done.
template <typename Index>
class HopSampler {
 public:
  explicit HopSampler(const Cluster& cluster)
      : cluster_(cluster), shares_(cluster.holder_count()) {}

  // One result for each frontier, valid until the next call. `view` is the one that `spec` names.
  std::span<const Picks<Index>> sample(const EdgeView& view, const v1::EdgeViewSpec& spec,
                                       std::span<const Frontier<Index>> frontiers, BatchCost& cost);

 private:
  // One holder's part of one frontier.
  struct Share {
    std::span<const uint32_t> positions;  // In the frontier.
    Scratch<Index> nodes;
    Scratch<int64_t> times;
    Scratch<Exclusion> exclusions;
    Picks<Index> picks;
  };
  class Request;

  void split(const Frontier<Index>& frontier, size_t position);
  void merge(const Frontier<Index>& frontier, size_t position);
  static void fill_share(const Frontier<Index>& frontier, std::span<const uint32_t> positions,
                         Share& share);
  const RangeMap& destination_ranges(const PickRule& rule) const;

  const Cluster& cluster_;
  std::vector<std::vector<Share>> shares_;  // By holder and frontier.
  std::vector<Scratch<uint32_t>> orders_;   // By frontier: its positions, holder after holder.
  Scratch<uint16_t> holders_;
  Scratch<uint32_t> starts_;
  std::vector<Picks<Index>> results_;
};

}  // namespace graphfeed
