#pragma once

#include <string>
#include <tuple>

#include "graphfeed/common/schema.h"
#include "graphfeed/proto/tables.pb.h"

// Functions that name, describe and validate a table.
namespace graphfeed::tables {

// The job, the name, and the node type or relation.
using TableKey = std::tuple<std::string, std::string, std::string, RelationName>;

TableKey key_of(const v1::Table& table);

// Returns the table with its node type or relation named in full. Throws if the graph lacks that.
v1::Table resolve(const Schema& schema, v1::Table table);
// The node type, or the relation as text.
std::string owner_of(const v1::Table& table);

// For messages: `table "emb"`, or on a typed graph `table "emb" of "author"`.
std::string label_of(const v1::Table& table);

// The table's name, dtype and row shape. Throws if the dtype or shape is invalid.
FeatureSchema rows_of(const v1::Table& table);
// For messages: "float32 rows of shape [128]".
std::string describe_rows(const v1::Table& table);
bool have_same_rows(const v1::Table& one, const v1::Table& other);

// Throws unless the name, dtype and shape are valid for a new table of this graph.
void check_new_table(const Schema& schema, const v1::Table& table);

// Throws unless the rule names the state tables that its optimiser needs for this table.
void check_state(const v1::Table& table, const v1::UpdateRule& rule);

// The error's message, without the advice that ends a message about a lost table.
std::string without_advice(const Error& error);
// Both throw for a table that has a `lost_reason`. The error says what to do.
[[noreturn]] void fail_lost(const v1::TableInfo& info);
void check_not_lost(const v1::TableInfo& info);

}  // namespace graphfeed::tables
