#pragma once

#include <optional>
#include <string>

#include "graphfeed/partition_book/column.h"

// The names of arrays and files in a partition folder. They never contain text from the user.

// An array's name starts with its partition's folder, if it has one.
namespace graphfeed::array_names {

std::string node_ids(uint32_t type);
std::string nodes_by_id(uint32_t type);
std::string strings(uint32_t type);
std::string string_offsets(uint32_t type);
std::string string_order(uint32_t type);

std::string column(uint32_t part, ColumnId id);
// The array that gives each edge's row of a feature, when the rows are not in the edges' order.
std::string row_places(uint32_t part, ColumnId feature);
std::string offsets(uint32_t part, Adjacency adjacency);
std::string listed_nodes(uint32_t part, Adjacency adjacency);
std::string edge_id_set(uint32_t part, uint32_t relation);
std::string edges_by_id(uint32_t part, uint32_t relation);
std::string relation_offsets(uint32_t part, uint32_t type);
std::string relations(uint32_t part, uint32_t type);

// Empty for a top-level array.
std::optional<uint32_t> partition_of(const std::string& array);

}  // namespace graphfeed::array_names

// Paths relative to the partition folder.
namespace graphfeed::file_names {

inline constexpr const char* kManifest = "graph.json";  // Of the newest version.
inline constexpr const char* kWriterLock = "writer.lock";

std::string earlier_manifest(uint64_t version);
std::string partition(uint32_t part);
std::string partition_manifest(uint32_t part, uint64_t version);

// The file in which a version writes its part of an array. All relations share a few files.
std::string file_for(const std::string& array, uint64_t version);

// The version that wrote a manifest or an array's file. Empty for any other path, and for
// kManifest.
std::optional<uint64_t> version_of(const std::string& path);

}  // namespace graphfeed::file_names
