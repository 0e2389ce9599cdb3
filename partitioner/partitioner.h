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
  // By default METIS where it fits, and otherwise stream. Refused if the input has an assignment.
  std::optional<PartitionMethod> method;
  // A node mask whose nodes are spread evenly too.
  std::optional<std::string> train_mask;
  uint64_t seed = 0;
  StoredDTypes store_as;
  // Works with indexes of 64 bits, and stores them so, even where 32 would do.
  bool wide_indexes = false;
  // Stores each edge with its source too.
  bool out_edges = false;
};

struct PartitionSummary {
  Manifest manifest;
  uint64_t cut_edges = 0;
  std::vector<uint64_t> nodes_with_edges;  // Per node type.
};

// Writes the folder whole or not at all. A partition folder already there is replaced in one step;
// anything else that is not an empty folder is refused.
PartitionSummary partition_graph(const std::string& folder, const GraphInput& input,
                                 const PartitionOptions& options, Workspace& workspace);
PartitionSummary partition_graph(const std::string& folder, const GraphInput& input,
                                 const PartitionOptions& options);

// Refuses what partition_graph would, so that this can come before the input is read.
void check_request(const std::string& folder, const PartitionOptions& options);

}  // namespace graphfeed
