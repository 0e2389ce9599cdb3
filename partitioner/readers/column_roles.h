#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partitioner/readers/column_lists.h"

namespace graphfeed {

struct FeatureColumns {
  std::string name;
  std::vector<size_t> columns;
  bool is_optional = false;  // If so, the feature is left out when it has no values.
};

// What each column of an input table is for. Columns that are not listed are left out.
struct ColumnRoles {
  std::vector<size_t> ids;
  std::vector<FeatureColumns> features;
  std::optional<size_t> relation;  // The column that names each edge's relation.
  std::string doubt;               // A warning to show, if the ID columns are a guess.
  bool ends_go_by_order = false;
};

// The columns that the user chose, each by its name or by its number from 1.
struct EdgeColumns {
  std::optional<std::string> source;
  std::optional<std::string> destination;
  std::optional<std::string> relation;
};

// Finds a source, a destination and features: the chosen ones, or one for each other column name.
// This function and those below throw if the roles are ambiguous.
ColumnRoles roles_in_edge_table(const InputTable& table, const EdgeColumns& given,
                                const RelationName& name, const ReadingOptions& options);

// Finds an ID column, and features in the same way.
ColumnRoles roles_in_node_table(const InputTable& table, const std::string& type,
                                const ReadingOptions& options);

// Finds an ID column and nothing else.
ColumnRoles roles_in_id_list(const InputTable& table, const ReadingOptions& options);

// Finds one feature and, for nodes, an ID column if a column's name says so.
ColumnRoles roles_in_feature_file(const InputTable& table, const std::string& name, bool of_nodes,
                                  const ReadingOptions& options);

}  // namespace graphfeed
