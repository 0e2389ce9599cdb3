#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graphfeed/common/schema.h"

// The JSON files of a partition folder. docs/partition-format.md is their specification.
namespace graphfeed {

inline constexpr const char* kFormatName = "graphfeed-partitions";
inline constexpr uint32_t kFormatVersion = 1;
inline constexpr uint32_t kMaxPartitions = 4096;

struct FileRecord {
  uint64_t bytes = 0;
  std::string xxh3;
};

// By path from the top of the folder.
using FileRecords = std::map<std::string, FileRecord>;

// The index at which each partition starts, and then the total.
using PartitionStarts = std::vector<uint64_t>;

// The map from edge IDs to edge indexes is cut by ID into even runs, one per partition.
PartitionStarts edge_id_starts(uint64_t edge_count, uint32_t partition_count);

struct Manifest {
  std::string graph_id;         // Survives repartitioning.
  std::string partitioning_id;  // New on each run of the partitioner.
  uint32_t partition_count = 0;
  uint32_t index_bytes = 0;
  Schema schema;
  std::vector<PartitionStarts> node_starts;  // Per node type.
  std::vector<PartitionStarts> edge_starts;  // Per relation.
  FileRecords files;                         // The top-level arrays.
};

struct PartitionManifest {
  std::string partitioning_id;
  uint32_t partition = 0;
  FileRecords files;
};

std::string to_json(const Manifest& manifest);
std::string to_json(const PartitionManifest& manifest);

// Both check what they read, and name the file in their errors.
Manifest read_manifest(const std::string& folder);
PartitionManifest read_partition_manifest(const std::string& folder, const Manifest& manifest,
                                          uint32_t part);

}  // namespace graphfeed
