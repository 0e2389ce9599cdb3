#pragma once

#include <array>
#include <optional>
#include <string>

#include "graphfeed/partitioner/assignment.h"

namespace graphfeed {

// The quantities to balance across partitions: nodes, in-edges and training nodes.
using Load = std::array<uint64_t, 3>;

inline void add_to(Load& sum, const Load& load) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += load[i];
}

inline void take_from(Load& sum, const Load& load) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] -= load[i];
}

// Whether `load` can be added to `sum` without taking any quantity beyond its limit.
inline bool fits(const Load& sum, const Load& load, const Load& limit) {
  for (size_t i = 0; i < sum.size(); ++i) {
    if (load[i] > 0 && sum[i] + load[i] > limit[i]) return false;
  }
  return true;
}

// The graph as the methods "metis" and "stream" see it: undirected, with the nodes of all types in
// one numbering.
class FlatGraph {
 public:
  using Node = uint32_t;
  struct Pair {
    Node one;
    Node other;
  };

  // `train_mask` names a node feature.
  FlatGraph(const RankedGraph& graph, const std::optional<std::string>& train_mask);

  uint64_t node_count() const { return first_of_type_.back(); }
  // Counts the edges that the user gave, without the reverses that were added.
  uint64_t pair_count() const;

  // This method and those below need the node count to fit in a Node.
  LargeVector<Load> loads(const Workspace& workspace) const;
  // For each node, an upper bound on the number of pairs that it is in.
  LargeVector<uint64_t> degrees(const Workspace& workspace) const;
  // Visits the pairs, except self-loops. `weight` is 2 where a reverse was added. Reports one unit
  // of progress for each pair.
  void for_each_block(
      Workspace& workspace,
      const std::function<void(std::span<const Pair>, uint32_t weight)>& visit) const;

  Assignment by_type(std::span<const Part> part_of, const Workspace& workspace) const;

 private:
  bool was_given(uint32_t relation) const;

  const RankedGraph& graph_;
  std::vector<uint64_t> first_of_type_{0};
  std::vector<const NodeRows*> masks_;  // Per node type; null where it has none.
};

}  // namespace graphfeed
