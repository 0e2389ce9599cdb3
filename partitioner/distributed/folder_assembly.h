#pragma once

#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partitioner/assignment.h"
#include "graphfeed/partitioner/distributed/folder_plan.h"
#include "graphfeed/partitioner/folder_draft.h"

namespace graphfeed::distributed {

// The driver's side. It writes the top-level files, and makes the folder appear once every
// partition is there. Until then, tasks find what they share in a work folder.
class FolderAssembly {
 public:
  FolderAssembly(std::string folder, Workspace& workspace);
  FolderAssembly(const FolderAssembly&) = delete;
  FolderAssembly& operator=(const FolderAssembly&) = delete;
  ~FolderAssembly();

  // On the folder's own file system, or in its bucket.
  const std::string& work_folder() const { return work_; }

  // In this order, with the second for each node type. It returns the indexes, by rank.
  void begin(const FolderPlan& plan);
  LargeVector<NodeIndex> add_nodes(RankedNodes nodes, LargeVector<Part> part_of);
  // Before any task writes. In an object store, this is the end of the folder that was there.
  void make_way();
  // `attempts` has what each partition's task gave its writer as the destination.
  void commit(const std::vector<std::string>& attempts,
              const std::vector<PartitionReport>& reports);

  const Manifest& manifest() const { return draft_->manifest; }

 private:
  void take_reports(const std::vector<PartitionReport>& reports);

  const std::string folder_;
  Workspace& workspace_;
  StagedFolder staged_;
  // Never committed, so a task that runs on after its twin has finished can spoil nothing.
  const std::unique_ptr<StagedFolder> shared_;
  const std::string work_;
  std::unique_ptr<FolderDraft> draft_;
  Checksum graph_id_;
};

}  // namespace graphfeed::distributed
