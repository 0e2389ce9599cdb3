#pragma once

#include "graphfeed/partitioner/partitioner.h"

// The parts of the partitioner for a folder that many processes write. A driver has the nodes' IDs,
// and each task has the edges and the features of one partition. Something else moves the rows.
namespace graphfeed::distributed {

// What the driver and every task agree on.
struct FolderPlan {
  Manifest manifest;
  Schema given;  // With the features as they come, before store_as.
};

// `outline` has the counts and the forms of the features. Of its rows, only the first few are read.
FolderPlan plan_folder(GraphInput outline, const PartitionOptions& options, Workspace& workspace);

struct PartitionReport {
  std::vector<uint64_t> edges;    // By Adjacency::number().
  std::vector<uint64_t> digests;  // By relation. Their sum does not depend on the partitioning.
  uint64_t cut_edges = 0;
};

}  // namespace graphfeed::distributed
