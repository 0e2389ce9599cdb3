#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graphfeed/partitioner/readers/column_roles.h"
#include "graphfeed/partitioner/readers/graph_files.h"

namespace graphfeed {

// What all the columns with one node type's IDs have in common.
struct IdColumns {
  // Call it once all tables are open.
  void settle(const Workspace& workspace);

  std::string noun;
  std::optional<IdKind> kind;   // As the user gave it.
  std::string sign_of_strings;  // The first that a column showed.
  std::optional<StringNumbering> strings;
};

struct TableContents {
  std::vector<Rows> ids;
  std::vector<FeatureInput> features;
};

// A table with the role of each column.
class TableUse {
 public:
  // `ids` is for each of the roles' IDs. Null stands for IDs of edges.
  TableUse(std::unique_ptr<InputTable> table, ColumnRoles roles, std::vector<IdColumns*> ids);

  const InputTable& table() const { return *table_; }
  TableContents read(Workspace& workspace);

 private:
  std::string describe(const TableContents& contents) const;

  std::unique_ptr<InputTable> table_;
  ColumnRoles roles_;
  std::vector<IdColumns*> ids_;
};

}  // namespace graphfeed
