#pragma once

#include <string>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// Reads the newest version of a complete partition folder, as input for partitioning or appending.
// Arrays are read by copying, so that mapped pages do not count against the memory bound.
class StoredGraph {
 public:
  explicit StoredGraph(const std::string& folder)
      : book_(std::make_shared<PartitionBook>(folder)) {}

  const PartitionBook& book() const { return *book_; }
  const Manifest& manifest() const { return book_->manifest(); }

  // Each of these first verifies the checksums of what it reads, and throws on damage. Otherwise
  // damaged data would be written out with valid checksums.
  Rows ids_by_index(uint32_t type, Workspace& workspace) const;
  Rows node_indexes_by_rank(uint32_t type, Workspace& workspace) const;
  Rows ids_by_rank(uint32_t type, Workspace& workspace) const;
  std::optional<StringsInput> strings(uint32_t type, Workspace& workspace) const;
  // A removed edge has the index -1.
  Rows edge_indexes_by_id(uint32_t relation, Workspace& workspace) const;

  // The graph as it was given, with nodes in order of ID.
  GraphInput to_input(Workspace& workspace) const;

 private:
  Rows array(const std::string& name, DType dtype, const std::vector<int64_t>& row_shape,
             Workspace& workspace) const;
  Rows column(ColumnId id, const FeatureSchema& schema, Workspace& workspace) const;
  Rows edge_ids(uint32_t relation, Workspace& workspace) const;
  Rows ids_at(const Rows& indexes, uint32_t type, Workspace& workspace) const;
  Rows destinations(uint32_t relation, Workspace& workspace) const;
  RelationInput relation_input(uint32_t relation, Workspace& workspace) const;

  std::shared_ptr<const PartitionBook> book_;
};

bool is_partition_folder(const std::string& path);

}  // namespace graphfeed
