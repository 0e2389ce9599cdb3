#pragma once

#include <vector>

#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/sampler/kernels/sub_frontier.h"

namespace graphfeed {

// Picks neighbours for all the frontiers of a hop. Their nodes must be held here, in memory or on
// disk.
//
// If a node type has RelationLists, each frontier is first narrowed to the nodes that have edges in
// its relation. A hop's cost then grows with its edges, not with its nodes times the relations.
template <typename Index>
class HeldPicker {
 public:
  explicit HeldPicker(const Cluster& cluster) : cluster_(cluster) {}

  // `picks` has one element per frontier. Throws if they have more than `max_edges` in total.
  void pick(const EdgeView& view, std::span<const Frontier<Index>> frontiers,
            std::span<Picks<Index>> picks, bool may_narrow = true, uint64_t max_edges = UINT64_MAX);

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};

  void prefetch_after(const EdgeView& view, std::span<const Frontier<Index>> frontiers,
                      std::span<const Picks<Index>> picks, size_t current) const;
  void narrow(std::span<const Frontier<Index>> frontiers, size_t first, uint32_t type);

  const Cluster& cluster_;
  std::vector<uint32_t> frontier_of_;  // By relation, for the nodes being narrowed.
  std::vector<uint8_t> is_narrowed_;   // These two are by frontier.
  std::vector<Scratch<uint32_t>> positions_;
  SomeNodes<Index> some_;
  Scratch<Exclusion> exclusions_;
};

}  // namespace graphfeed
