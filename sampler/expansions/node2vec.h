#pragma once

#include "graphfeed/sampler/cluster/edge_lookup.h"
#include "graphfeed/sampler/expansions/walkers.h"

namespace graphfeed {

// A step of node2vec (Grover and Leskovec, 2016), by rejection: a neighbour is proposed as in a
// plain walk, and taken in proportion to its bias. The graph is asked whether it adjoins the walk's
// previous node only where the answer decides.
template <typename Index>
class BiasedStep {
 public:
  // As Walkers::step. `previous` goes by the walkers' numbers, and has kNoNode for a walk that
  // starts.
  void take(BatchDraft<Index>& draft, uint64_t key, std::span<const Index> previous,
            Walkers<Index>& walkers);

 private:
  void try_some(BatchDraft<Index>& draft, uint64_t key, int64_t tries,
                std::span<const Index> previous);

  Walkers<Index> waiting_;
  Walkers<Index> some_;
  Scratch<Index> next_;  // These two are by number.
  Scratch<uint8_t> has_edges_;
  std::vector<NodePair> pairs_;
  struct Doubt {
    uint32_t number;
    bool is_taken_if_near;
  };
  std::vector<Doubt> doubts_;  // One for each pair.
};

}  // namespace graphfeed
