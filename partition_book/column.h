#pragma once

#include <cstdint>

namespace graphfeed {

// Up to kOutDegree, the values are those of FetchRowsRequest.Kind.
enum class ColumnKind : uint8_t {
  kNodeFeature = 0,      // By node index.
  kEdgeFeature = 1,      // By edge index, as are the next three.
  kEdgeId = 2,           // int64.
  kEdgeSource = 3,       // A node index, in the folder's index width.
  kEdgeDestination = 4,  // A uint64 node index. Not stored: it follows from the offsets.
  kEdgeIndex = 5,        // uint64, by edge ID. Only in format 1.
  kInDegree = 6,         // uint64, by the index of a destination node. Not stored.
  kOutDegree = 7,        // uint64, by the index of a source node. Not stored.
  kOutDestination = 8,   // These two are by position among the out-edges.
  kOutEdgeId = 9,
};

inline bool follows_from_offsets(ColumnKind kind) {
  return kind == ColumnKind::kEdgeDestination || kind == ColumnKind::kInDegree ||
         kind == ColumnKind::kOutDegree;
}

// Names a column: an array with one row per node or edge, spread over the partitions.
struct ColumnId {
  ColumnKind kind;
  uint32_t owner;  // The node type or relation.
  uint32_t feature = 0;

  auto operator<=>(const ColumnId&) const = default;
};

// One direction of a relation: its in-edges listed by destination, or its out-edges by source.
struct Adjacency {
  uint32_t relation;
  bool is_out = false;

  // A dense numbering, with two adjacencies for each relation.
  uint32_t number() const { return 2 * relation + is_out; }
  static Adjacency from_number(uint32_t number) { return {number / 2, number % 2 == 1}; }

  // The column of the nodes at the edges' other ends.
  ColumnId neighbors() const {
    return {is_out ? ColumnKind::kOutDestination : ColumnKind::kEdgeSource, relation};
  }
  ColumnId edge_ids() const {
    return {is_out ? ColumnKind::kOutEdgeId : ColumnKind::kEdgeId, relation};
  }
};

}  // namespace graphfeed
