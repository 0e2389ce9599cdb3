#pragma once

#include "graphfeed/sampler/cluster/edge_lookup.h"
#include "graphfeed/sampler/expansions/walkers.h"

namespace graphfeed {

// A walk step of node2vec (Grover and Leskovec, 2016), by rejection sampling: a neighbour is
// proposed as in a plain walk, and accepted in proportion to its bias. Whether it has an edge to
// the walk's previous node is looked up only if the answer decides the outcome.
template <typename Index>
class BiasedStep {
 public:
  // Like Walkers::step(). `previous` is indexed by the walkers' numbers, and has kNoNode for a walk
  // that is at its start.
  void take(BatchDraft<Index>& draft, uint64_t key, std::span<const Index> previous,
            Walkers<Index>& walkers);

 private:
  void try_some(BatchDraft<Index>& draft, uint64_t key, int64_t tries,
                std::span<const Index> previous);

  Walkers<Index> waiting_;
  Walkers<Index> some_;
  Scratch<Index> next_;  // These two are by the walker's number.
  Scratch<uint8_t> has_edges_;
  std::vector<NodePair> pairs_;
  // A proposal whose acceptance depends on an edge look-up.
  struct Doubt {
    uint32_t number;
    bool is_taken_if_near;
  };
  std::vector<Doubt> doubts_;  // One for each pair.
};

}  // namespace graphfeed
