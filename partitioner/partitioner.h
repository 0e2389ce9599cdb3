#pragma once

#include <map>
#include <optional>
#include <string>

#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

enum class PartitionMethod { kMetis, kStream, kRandom };

PartitionMethod parse_partition_method(const std::string& name);

// By feature name: "float16", "bfloat16", "float32", "8bit" or "4bit".
using StoredDTypes = std::map<std::string, std::string>;

struct PartitionOptions {
  int64_t parts = 1;
  // By default METIS if it fits, and otherwise stream. Must be unset if the input has an
  // assignment.
  std::optional<PartitionMethod> method;
  // The name of a node mask whose nodes are also balanced across partitions.
  std::optional<std::string> train_mask;
  uint64_t seed = 0;
  StoredDTypes store_as;
  // Uses and stores 64-bit indexes, even where 32 bits would do.
  bool wide_indexes = false;
  // Stores each edge with its source too.
  bool out_edges = false;
};

struct PartitionSummary {
  Manifest manifest;
  uint64_t cut_edges = 0;
  std::vector<uint64_t> nodes_with_edges;  // Per node type.
};

// Partitions the graph and writes the folder, completely or not at all. A partition folder that is
// already there is replaced, atomically where the file system allows. Throws if anything else but
// an empty folder is there, if the input is invalid, or if the memory bound is too low.
PartitionSummary partition_graph(const std::string& folder, const GraphInput& input,
                                 const PartitionOptions& options, Workspace& workspace);
PartitionSummary partition_graph(const std::string& folder, const GraphInput& input,
                                 const PartitionOptions& options);

// Checks the folder and the partition count as partition_graph() does, so that a caller can fail
// before it reads the input.
void check_request(const std::string& folder, const PartitionOptions& options);

}  // namespace graphfeed
