#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "graphfeed/partitioner/readers/column_roles.h"
#include "graphfeed/partitioner/readers/graph_files.h"

namespace graphfeed {

// The state shared by all columns that hold one node type's IDs.
struct IdColumns {
  // Call settle() once all tables are open, to decide whether the IDs are strings. Call finish()
  // once all are read.
  void settle(const Workspace& workspace);
  std::optional<StringsInput> finish(const Workspace& workspace);

  std::string noun;
  std::optional<IdKind> kind;   // As the user gave it.
  std::string sign_of_strings;  // The first reason found why the IDs are strings.
  std::optional<StringNumbering> strings;
  bool drops_dangling = false;  // Set by the node table, and applies to every table.
};

struct TableContents {
  std::vector<Rows> ids;  // May hold kMissing, if the table drops dangling rows.
  std::vector<FeatureInput> features;
  std::optional<FeatureInput> relations;  // As categories.
};

// An open input table with the role of each column. It reads the table as IDs and features.
class TableUse {
 public:
  // `ids` has an entry for each ID column of `roles`. Null stands for edge IDs.
  TableUse(std::unique_ptr<InputTable> table, ColumnRoles roles, std::vector<IdColumns*> ids,
           ReadingOptions options);

  // Takes the options that name this table's columns, and adds their labels to `used`.
  void take_options(const ColumnOptions& options, std::set<std::string>& used);

  const InputTable& table() const { return *table_; }
  const ColumnRoles& roles() const { return roles_; }
  bool drops_dangling() const;
  bool drops_repeated() const { return options_.drops_repeated; }

  // `adjust` may change each non-categorical feature's cells, given by position, before settle().
  using Adjust = std::function<void(size_t, Cells&)>;
  TableContents read(Workspace& workspace, const Adjust& adjust = nullptr);
  // Call it once all tables are read. Throws if the header is also a node's ID, and so may be a
  // row.
  void check_header() const;

 private:
  ColumnRequest request_for(const FeatureColumns& feature) const;
  FeatureInput to_feature(const FeatureColumns& columns, const ColumnRequest& request, Cells cells,
                          Workspace& workspace) const;
  void warn_of_odd_rows(const std::vector<Cells>& cells, const Workspace& workspace) const;
  std::string describe(const TableContents& contents) const;

  std::unique_ptr<InputTable> table_;
  ColumnRoles roles_;
  std::vector<IdColumns*> ids_;
  ReadingOptions options_;
  ColumnOptions of_columns_;  // The table's own options override the graph's.
};

}  // namespace graphfeed
