#pragma once

#include <span>

#include "graphfeed/sampler/kernels/batched_search.h"
#include "graphfeed/sampler/kernels/blocked_edges.h"
#include "graphfeed/sampler/kernels/candidates.h"
#include "graphfeed/sampler/kernels/draws.h"
#include "graphfeed/sampler/kernels/scratch.h"

namespace graphfeed {

// Draws in proportion to weight. Without replacement, each draw is from what the earlier ones left.
class WeightedDraws {
 public:
  // Appends `fanout` positions for each list. Every list must have weights, and more open edges
  // than the fanout or, with replacement, at least one.
  void draw(const DrawRule& rule, std::span<const Candidates* const> lists,
            Scratch<uint64_t>& positions);

 private:
  void redraw_blocked(const DrawRule& rule, const Candidates& list, std::span<uint64_t> positions);

  Scratch<Search<uint64_t>> searches_;
  BlockedEdges blocked_;
};

}  // namespace graphfeed
