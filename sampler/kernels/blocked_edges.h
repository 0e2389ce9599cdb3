#pragma once

#include <span>

#include "graphfeed/sampler/kernels/candidates.h"
#include "graphfeed/sampler/kernels/scratch.h"

namespace graphfeed {

// The ranges of one weighted list that a draw may not take. They are kept in a treap, ordered by
// position, that sums their weights, so each operation takes logarithmic time.
class BlockedEdges {
 public:
  // `sums` has the running total of the weights, up to and including each edge.
  void reset(std::span<const uint64_t> sums);
  // The gap must not overlap another.
  void add(Gap gap);

  bool contains(uint64_t position) const;
  uint64_t open_weight() const { return sums_.back() - nodes_[root_].total; }
  // The unblocked edge that lies at `point` along the total of the unblocked weights.
  uint64_t position_at(uint64_t point) const;

 private:
  static constexpr uint32_t kNone = 0;

  struct Node {
    Gap gap;
    uint64_t weight_before;
    uint64_t weight;
    uint64_t total;  // Of its subtree.
    uint32_t children[2];
  };

  // Returns the subtree's new root.
  uint32_t insert(uint32_t root, uint32_t added);

  std::span<const uint64_t> sums_;
  Scratch<Node> nodes_;
  uint32_t root_ = kNone;
};

}  // namespace graphfeed
