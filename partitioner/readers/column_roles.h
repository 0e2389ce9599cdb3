#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partitioner/readers/column_lists.h"

namespace graphfeed {

struct FeatureColumns {
  std::string name;
  std::vector<size_t> columns;
  bool is_optional = false;  // Then it is left out if it has no values at all.
};

// What each column of a table is for. The others are left out.
struct ColumnRoles {
  std::vector<size_t> ids;
  std::vector<FeatureColumns> features;
  std::optional<size_t> relation;  // It names each edge's.
  std::string doubt;               // For a warning, if the IDs' columns are a guess.
  bool ends_go_by_order = false;
};

// Each by its name, or by its number from 1.
struct EdgeColumns {
  std::optional<std::string> source;
  std::optional<std::string> destination;
  std::optional<std::string> relation;
};

// A source, a destination, and the chosen features, or one for each other name.
ColumnRoles roles_in_edge_table(const InputTable& table, const EdgeColumns& given,
                                const RelationName& name, const ReadingOptions& options);

// An ID, and features likewise.
ColumnRoles roles_in_node_table(const InputTable& table, const std::string& type,
                                const ReadingOptions& options);

// An ID and nothing else.
ColumnRoles roles_in_id_list(const InputTable& table, const ReadingOptions& options);

// One feature, and for nodes an ID if a column's name says so.
ColumnRoles roles_in_feature_file(const InputTable& table, const std::string& name, bool of_nodes,
                                  const ReadingOptions& options);

}  // namespace graphfeed
