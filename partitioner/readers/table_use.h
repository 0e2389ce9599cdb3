#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "graphfeed/partitioner/readers/column_roles.h"
#include "graphfeed/partitioner/readers/graph_files.h"

namespace graphfeed {

// What all the columns with one node type's IDs have in common.
struct IdColumns {
  // The first once all tables are open, and the second once all are read.
  void settle(const Workspace& workspace);
  std::optional<StringsInput> finish(const Workspace& workspace);

  std::string noun;
  std::optional<IdKind> kind;   // As the user gave it.
  std::string sign_of_strings;  // The first that a column showed.
  std::optional<StringNumbering> strings;
  bool drops_dangling = false;  // In every table, as the node table asks.
};

struct TableContents {
  std::vector<Rows> ids;  // kMissing for some, if the table drops dangling rows.
  std::vector<FeatureInput> features;
  std::optional<FeatureInput> relations;  // As categories.
};

// A table with the role of each column.
class TableUse {
 public:
  // `ids` is for each of the roles' IDs. Null stands for IDs of edges.
  TableUse(std::unique_ptr<InputTable> table, ColumnRoles roles, std::vector<IdColumns*> ids,
           ReadingOptions options);

  // Takes those that are about its columns, and adds their labels to `used`.
  void take_options(const ColumnOptions& options, std::set<std::string>& used);

  const InputTable& table() const { return *table_; }
  const ColumnRoles& roles() const { return roles_; }
  bool drops_dangling() const;
  bool drops_repeated() const { return options_.drops_repeated; }

  // `adjust` may change the cells of each feature of values, by its position, before they settle.
  using Adjust = std::function<void(size_t, Cells&)>;
  TableContents read(Workspace& workspace, const Adjust& adjust = nullptr);
  // Once all tables are read: refuses a header that may be a row.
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
  ColumnOptions of_columns_;  // Those that were taken. Its own go before the graph's.
};

}  // namespace graphfeed
