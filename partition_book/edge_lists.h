#pragma once

#include <span>

#include "graphfeed/partition_book/sorted_set.h"

namespace graphfeed {

// A node type with at least this many incoming relations stores RelationLists. With fewer, trying
// each relation costs less than reading the list.
inline constexpr uint32_t kManyRelations = 16;

// Where each node's edges of one relation lie in a partition. Nodes are numbered from the
// partition's start.
struct EdgeLists {
  // Whether enough nodes have edges to justify an 8-byte offset for every node.
  static bool lists_all(uint64_t nodes_with_edges, uint64_t nodes) {
    return 4 * nodes_with_edges >= nodes;
  }

  struct Run {
    uint64_t first = 0;
    uint64_t end = 0;

    uint64_t size() const { return end - first; }
  };

  // Does not check the offsets.
  Run run_of(uint64_t node) const {
    const uint64_t list = nodes.rank_of(node);
    return list == SortedSet::kAbsent ? Run{} : Run{offsets[list], offsets[list + 1]};
  }

  // The node whose list contains `edge`, which must be in the partition.
  uint64_t node_of(uint64_t edge) const {
    const auto ends = offsets.subspan(1, offsets.size() - 2);
    return nodes.at(std::ranges::upper_bound(ends, edge) - ends.begin());
  }

  // Calls visit(node, run) for each node that has edges, in order.
  template <typename Visit>
  void for_each(Visit visit) const {
    nodes.for_each([&](uint64_t list, uint64_t node) {
      if (offsets[list] != offsets[list + 1]) visit(node, Run{offsets[list], offsets[list + 1]});
    });
  }

  SortedSet nodes;                    // The nodes that have a list: all, or only those with edges.
  std::span<const uint64_t> offsets;  // Where each list starts, and then the total.
};

// Finds the edges of one relation and partition by ID. Format 1 uses a kEdgeIndex column instead.
struct EdgesById {
  static uint32_t position_bytes(uint64_t edges) { return edges >> 32 ? 8 : 4; }

  // The position of the edge with the rank-th lowest ID. Does not check the result.
  uint64_t position_at(uint64_t rank) const {
    return position_bytes(ids.count()) == 8 ? reinterpret_cast<const uint64_t*>(positions)[rank]
                                            : reinterpret_cast<const uint32_t*>(positions)[rank];
  }

  SortedSet ids;
  const std::byte* positions = nullptr;  // Within the partition, in order of ID.
};

// For each node of one type and partition, the relations that have edges into it, in order.
struct RelationLists {
  std::span<const uint64_t> offsets;
  std::span<const uint32_t> relations;
};

}  // namespace graphfeed
