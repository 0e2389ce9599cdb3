#pragma once

#include "graphfeed/partitioner/readers/column_names.h"
#include "graphfeed/partitioner/readers/table.h"

// Finds a table's columns by their names, and by what those mean.
namespace graphfeed {

using Columns = std::vector<size_t>;

Meaning meaning_at(const InputTable& table, size_t column);

// Those that could be IDs, or the values of a feature's file. A folder's key is among them only if
// it is named as an ID or an end, and no other column is.
Columns kept_columns(const InputTable& table);
Columns meaning(const InputTable& table, Columns columns, Meaning wanted);
Columns without(const InputTable& table, Columns columns, Meaning unwanted);
// The one that is named after a node type, if just one is.
std::optional<size_t> named_after(const InputTable& table, Columns columns,
                                  const std::string& type);

// By its name, or by its number from 1.
size_t find_column(const InputTable& table, const std::string& wanted);
// The same, and "emb_*" stands for all that start so.
Columns find_columns(const InputTable& table, const std::vector<std::string>& wanted);

// `column 2`, or `column "dst"`.
std::string column_label(const InputTable& table, size_t column);

}  // namespace graphfeed
