#pragma once

#include "graphfeed/partitioner/partitioner.h"

// The parts of the partitioner for a folder that many processes write, as on Spark. A driver has
// the nodes' IDs, and each task has one partition's edges and features. The caller moves the rows
// between processes.
namespace graphfeed::distributed {

// The description of the folder that the driver and all tasks share.
struct FolderPlan {
  Manifest manifest;
  Schema given;  // Describes the features as given, before store_as.
};

// `outline` has the counts, and the features' dtypes and shapes. Only its first few rows are read.
FolderPlan plan_folder(GraphInput outline, const PartitionOptions& options, Workspace& workspace);

// What a task tells the driver about the partition that it wrote.
struct PartitionReport {
  std::vector<uint64_t> edges;  // By Adjacency::number().
  // A hash of the edges, by relation. The sum over partitions does not depend on the partitioning.
  std::vector<uint64_t> digests;
  uint64_t cut_edges = 0;
};

}  // namespace graphfeed::distributed
