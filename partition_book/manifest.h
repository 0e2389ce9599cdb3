#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/partition_book/column.h"
#include "graphfeed/partition_book/contents.h"

// The JSON files of a partition folder. docs/reference/partition-format.md is their specification.
namespace graphfeed {

inline constexpr const char* kFormatName = "graphfeed-partitions";
inline constexpr uint32_t kFormatVersion = 2;
inline constexpr uint32_t kMaxPartitions = 4096;

// The index at which each partition starts, and then the total.
using PartitionStarts = std::vector<uint64_t>;

// Where a version comes from.
struct History {
  // The graph when its nodes were last assigned to partitions, to measure how much it has changed.
  struct Partitioned {
    uint64_t nodes = 0;
    uint64_t edges = 0;
    std::optional<uint64_t> cut_edges;
  };

  uint64_t version = 1;
  // The graphs that this one has grown from. Their IDs mean the same nodes and edges here.
  std::vector<std::string> earlier_graph_ids;
  std::optional<Partitioned> partitioned;
};

// The top-level manifest of one version.
struct Manifest {
  uint64_t version() const { return history.version; }
  // The node type that the adjacency's lists belong to, and the type of the neighbours in them.
  uint32_t listed_type(Adjacency adjacency) const;
  uint32_t neighbor_type(Adjacency adjacency) const {
    return listed_type({adjacency.relation, !adjacency.is_out});
  }
  PartitionStarts& starts_of(Adjacency adjacency) {
    return (adjacency.is_out ? out_edge_starts : edge_starts)[adjacency.relation];
  }
  const PartitionStarts& starts_of(Adjacency adjacency) const {
    return (adjacency.is_out ? out_edge_starts : edge_starts)[adjacency.relation];
  }
  // The relation's in-edges, and its out-edges if they are stored.
  std::vector<Adjacency> adjacencies_of(uint32_t relation) const;
  // Whether the type's nodes have RelationLists.
  bool lists_relations(uint32_t type) const;

  std::string graph_id;         // Survives repartitioning.
  std::string partitioning_id;  // Differs in each version. See versions.h.
  uint32_t partition_count = 0;
  uint32_t index_bytes = 0;
  Schema schema;
  std::vector<PartitionStarts> node_starts;      // Per node type.
  std::vector<PartitionStarts> edge_starts;      // Per relation.
  std::vector<PartitionStarts> out_edge_starts;  // Per relation; empty without out-edges.
  Contents contents;                             // The top-level arrays.
  History history;
  uint32_t format = kFormatVersion;
};

struct PartitionManifest {
  std::string partitioning_id;
  uint32_t partition = 0;
  Contents contents;
};

// In the newest format.
std::string to_json(const Manifest& manifest);
std::string to_json(const PartitionManifest& manifest);

// These validate what they read, and name the file in their errors. The newest version is the
// default.
Manifest read_manifest_file(const std::string& path);
Manifest read_manifest(const std::string& folder, std::optional<uint64_t> version = std::nullopt);
PartitionManifest read_partition_manifest(const std::string& folder, const Manifest& manifest,
                                          uint32_t part);

}  // namespace graphfeed
