#pragma once

#include <vector>

#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/sub_frontier.h"

namespace graphfeed {

// Picks neighbours for all the frontiers of a hop, whose nodes are held here, in memory or on disk.
//
// Where a type lists its nodes' relations, each frontier is first narrowed to the nodes that have
// its relation, so that a hop costs by its edges and not by its nodes times the relations.
template <typename Index>
class HeldPicker {
 public:
  explicit HeldPicker(const Cluster& cluster) : cluster_(cluster) {}

  // `picks` has one for each frontier. Together they may have at most `max_edges`.
  void pick(const EdgeView& view, std::span<const Frontier<Index>> frontiers,
            std::span<Picks<Index>> picks, bool may_narrow = true, uint64_t max_edges = UINT64_MAX);

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};

  void prefetch_after(const EdgeView& view, std::span<const Frontier<Index>> frontiers,
                      std::span<const Picks<Index>> picks, size_t current) const;
  void narrow(std::span<const Frontier<Index>> frontiers, size_t first, uint32_t type);

  const Cluster& cluster_;
  std::vector<uint32_t> frontier_of_;  // By relation, of the nodes in hand.
  std::vector<uint8_t> is_narrowed_;   // These two are by frontier.
  std::vector<Scratch<uint32_t>> positions_;
  SomeNodes<Index> some_;
  Scratch<Exclusion> exclusions_;
};

}  // namespace graphfeed
