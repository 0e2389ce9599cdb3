#pragma once

#include <string>

#include "graphfeed/partition_book/column.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// A whole partition folder, as input for another.
class StoredGraph {
 public:
  explicit StoredGraph(std::string folder);

  const std::string& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  const std::vector<FileRecords>& part_files() const { return part_files_; }

  // Each of these first compares the checksums of what it reads, or damage would get new ones.
  Rows ids_by_index(uint32_t type, Workspace& workspace) const;
  Rows node_indexes_by_rank(uint32_t type, Workspace& workspace) const;
  Rows ids_by_rank(uint32_t type, Workspace& workspace) const;
  std::optional<StringsInput> strings(uint32_t type, Workspace& workspace) const;
  Rows edge_indexes_by_id(uint32_t relation, Workspace& workspace) const;

  // The graph as it was given, with nodes in order of ID.
  GraphInput to_input(Workspace& workspace) const;

 private:
  Rows array(const FileRecords& records, const std::string& name, DType dtype,
             std::vector<int64_t> shape, Workspace& workspace) const;
  Rows column(ColumnId id, const PartitionStarts& starts, const FeatureSchema& schema,
              Workspace& workspace) const;
  Rows ids_at(const Rows& indexes, uint32_t type, Workspace& workspace) const;
  RelationInput relation_input(uint32_t relation, Workspace& workspace) const;

  std::string folder_;
  Manifest manifest_;
  std::vector<FileRecords> part_files_;
};

bool is_partition_folder(const std::string& path);

}  // namespace graphfeed
