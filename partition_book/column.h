#pragma once

#include <cstdint>

namespace graphfeed {

// The values are those of FetchRowsRequest.Kind.
enum class ColumnKind : uint8_t {
  kNodeFeature = 0,      // By node index.
  kEdgeFeature = 1,      // By edge index, as are the next three.
  kEdgeId = 2,           // int64.
  kEdgeSource = 3,       // A node index, in the folder's index width.
  kEdgeDestination = 4,  // A uint64 node index. Not stored: it follows from the offsets.
  kEdgeIndex = 5,        // uint64, by edge ID.
  kInDegree = 6,         // uint64, by the index of a relation's destination. Not stored either.
};

inline bool follows_from_offsets(ColumnKind kind) {
  return kind == ColumnKind::kEdgeDestination || kind == ColumnKind::kInDegree;
}

// An array with one row per node or per edge, spread over the partitions.
struct ColumnId {
  ColumnKind kind;
  uint32_t owner;  // The node type or relation.
  uint32_t feature = 0;

  auto operator<=>(const ColumnId&) const = default;
};

}  // namespace graphfeed
