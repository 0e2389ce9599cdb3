#pragma once

#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partitioner/assignment.h"
#include "graphfeed/partitioner/distributed/folder_plan.h"
#include "graphfeed/partitioner/folder_draft.h"

namespace graphfeed::distributed {

// The driver's side of distributed partitioning. It writes the top-level files, and makes the
// folder appear once every partition is written. Until then, tasks share files in a work folder.
class FolderAssembly {
 public:
  FolderAssembly(std::string folder, Workspace& workspace);
  FolderAssembly(const FolderAssembly&) = delete;
  FolderAssembly& operator=(const FolderAssembly&) = delete;
  ~FolderAssembly();

  // It is on the same file system as the output, or in the same bucket.
  const std::string& work_folder() const { return work_; }

  // Call begin(), and then add_nodes() for each node type in order. add_nodes() returns each node's
  // index, by node rank.
  void begin(const FolderPlan& plan);
  LargeVector<NodeIndex> add_nodes(RankedNodes nodes, LargeVector<Part> part_of);
  // Call it before any task writes. In an object store, it deletes the folder being replaced.
  void make_way();
  // `attempts` has, for each partition, the destination given to PartitionWriter::write().
  void commit(const std::vector<std::string>& attempts,
              const std::vector<PartitionReport>& reports);

  const Manifest& manifest() const { return draft_->manifest; }

 private:
  void take_reports(const std::vector<PartitionReport>& reports);

  const std::string folder_;
  Workspace& workspace_;
  StagedFolder staged_;
  // Holds the work folder. It is never committed, so a duplicate task that is still running cannot
  // damage the output.
  const std::unique_ptr<StagedFolder> shared_;
  const std::string work_;
  std::unique_ptr<FolderDraft> draft_;
  Checksum graph_id_;
};

}  // namespace graphfeed::distributed
