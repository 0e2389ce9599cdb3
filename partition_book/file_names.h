#pragma once

#include <string>

#include "graphfeed/partition_book/column.h"

// Names in a partition folder. They are made of numbers alone, so no text of a user's or of a
// manifest's ever becomes a path.
namespace graphfeed::file_names {

inline constexpr const char* kManifest = "graph.json";

inline std::string node_ids(uint32_t type) { return "nodes" + std::to_string(type) + ".ids.bin"; }

inline std::string nodes_by_id(uint32_t type) {
  return "nodes" + std::to_string(type) + ".by_id.bin";
}

inline std::string strings(uint32_t type) {
  return "nodes" + std::to_string(type) + ".strings.bin";
}

inline std::string string_offsets(uint32_t type) {
  return "nodes" + std::to_string(type) + ".string_offsets.bin";
}

inline std::string string_order(uint32_t type) {
  return "nodes" + std::to_string(type) + ".string_order.bin";
}

inline std::string partition(uint32_t part) { return "part" + std::to_string(part); }

inline std::string partition_manifest(uint32_t part) { return partition(part) + "/part.json"; }

inline std::string offsets(uint32_t part, uint32_t relation) {
  return partition(part) + "/edges" + std::to_string(relation) + ".offsets.bin";
}

inline std::string column(uint32_t part, ColumnId id) {
  const char* group = id.kind == ColumnKind::kNodeFeature ? "/nodes" : "/edges";
  const std::string stem = partition(part) + group + std::to_string(id.owner);
  if (id.kind == ColumnKind::kEdgeId) return stem + ".ids.bin";
  if (id.kind == ColumnKind::kEdgeSource) return stem + ".sources.bin";
  if (id.kind == ColumnKind::kEdgeIndex) return stem + ".by_id.bin";
  return stem + ".feature" + std::to_string(id.feature) + ".bin";
}

}  // namespace graphfeed::file_names
