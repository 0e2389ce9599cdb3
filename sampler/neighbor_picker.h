#pragma once

#include <span>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/sampler/scratch.h"

namespace graphfeed {

inline constexpr int64_t kAllNeighbors = -1;
inline constexpr int64_t kMaxFanout = 1 << 24;
inline constexpr uint64_t kMaxHopEdges = uint64_t{1} << 31;  // Per relation.

struct PickRule {
  uint32_t relation = 0;
  int64_t fanout = 0;
  bool replace = false;
  uint64_t key = 0;
  bool want_edges = false;
  uint64_t max_edges = 0;  // More is an error, raised before the memory is taken.
};

// The in-edges picked for a list of nodes, node after node.
template <typename Index>
struct Picks {
  Scratch<uint32_t> counts;  // Per node.
  Scratch<Index> sources;
  Scratch<EdgeIndex> edges;  // Empty unless wanted.
};

// Every node must be in a partition that `book` holds. Samplers and servers both call this, which
// is why a batch does not depend on where its nodes live.
template <typename Index>
void pick_neighbors(const PartitionBook& book, const PickRule& rule, std::span<const Index> nodes,
                    Picks<Index>& picks);

void check_edge_count(uint64_t edges, uint64_t max_edges);

}  // namespace graphfeed
