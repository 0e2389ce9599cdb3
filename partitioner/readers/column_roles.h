#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partitioner/readers/table.h"

namespace graphfeed {

struct FeatureColumns {
  std::string name;
  std::vector<size_t> columns;
};

// What each column of a table is for. Those that are in neither list are left out.
struct ColumnRoles {
  std::vector<size_t> ids;
  std::vector<FeatureColumns> features;
};

// A source, a destination, and a feature for each other name.
ColumnRoles roles_in_edge_table(const InputTable& table, const std::optional<std::string>& source,
                                const std::optional<std::string>& destination);

// An ID, and a feature for each other name.
ColumnRoles roles_in_node_table(const InputTable& table, const std::optional<std::string>& id);

// An ID and nothing else.
ColumnRoles roles_in_id_list(const InputTable& table);

// One feature, and for nodes an ID if a column's name says so.
ColumnRoles roles_in_feature_file(const InputTable& table, const std::string& name, bool of_nodes);

// `column 2`, or `column "dst"`.
std::string column_label(const InputTable& table, size_t column);

}  // namespace graphfeed
