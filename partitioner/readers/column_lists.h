#pragma once

#include "graphfeed/partitioner/readers/column_names.h"
#include "graphfeed/partitioner/readers/table.h"

// Finds an input table's columns by their names, and by what the names mean.
namespace graphfeed {

using Columns = std::vector<size_t>;

Meaning meaning_at(const InputTable& table, size_t column);

// The columns that could be IDs, or the values of a feature's file. A key from a KEY=VALUE folder
// counts only if it is named like an ID or an edge's end, and no other column is.
Columns kept_columns(const InputTable& table);
Columns meaning(const InputTable& table, Columns columns, Meaning wanted);
Columns without(const InputTable& table, Columns columns, Meaning unwanted);
// The column that is named after a node type, if exactly one is.
std::optional<size_t> named_after(const InputTable& table, Columns columns,
                                  const std::string& type);

// Finds a column by its name, or by its number from 1. Throws if there is none.
size_t find_column(const InputTable& table, const std::string& wanted);
// Finds several columns in that way. A name such as "emb_*" matches all with that prefix.
Columns find_columns(const InputTable& table, const std::vector<std::string>& wanted);

// `column 2`, or `column "dst"`.
std::string column_label(const InputTable& table, size_t column);

}  // namespace graphfeed
