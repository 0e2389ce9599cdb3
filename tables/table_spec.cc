#include "graphfeed/tables/table_spec.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/step_terms.h"

namespace graphfeed::tables {
namespace {

constexpr uint64_t kMaxRowBytes = 64 * kMiB;
constexpr size_t kMaxDimensions = 8;
constexpr size_t kLongestName = 255;
// With fewer nodes, a row's first extent may equal the node count by chance, and not by mistake.
constexpr int64_t kTellingNodeCount = 1000;

std::vector<int64_t> shape_of(const v1::Table& table) {
  return {table.row_shape().begin(), table.row_shape().end()};
}

}  // namespace

TableKey key_of(const v1::Table& table) {
  return {table.job(), table.name(), table.node_type(), from_message(table.relation())};
}

v1::Table resolve(const Schema& schema, v1::Table table) {
  if (!table.has_relation()) {
    table.set_node_type(schema.node_types[schema.find_node_type(table.node_type())].name);
    return table;
  }
  if (!table.node_type().empty()) refuse("a table is of a node type or of a relation, not both");
  *table.mutable_relation() =
      to_message(schema.relation_name(schema.find_relation(from_message(table.relation()))));
  return table;
}

std::string owner_of(const v1::Table& table) {
  return table.has_relation() ? from_message(table.relation()).to_string() : table.node_type();
}

std::string label_of(const v1::Table& table) {
  const std::string label = "table " + quote(table.name());
  if (table.has_relation())
    return label + " of " +
           (table.relation().name() == kUntypedRelation ? "edges" : owner_of(table));
  return label + (table.node_type() == kUntypedNode ? "" : " of " + quote(table.node_type()));
}

FeatureSchema rows_of(const v1::Table& table) {
  const auto dtype = find_dtype(table.dtype());
  if (!dtype) refuse("{}: there is no dtype {}", label_of(table), quote(table.dtype()));
  FeatureSchema rows{table.name(), *dtype, shape_of(table)};
  if (rows.row_shape.size() > kMaxDimensions || rows.row_bytes() > kMaxRowBytes ||
      std::ranges::any_of(rows.row_shape, [](int64_t extent) { return extent < 1; })) {
    refuse("{}: the shape of one row is {} (valid: up to {} extents of 1 or more, and {} in all)",
           label_of(table), format_shape(rows.row_shape), kMaxDimensions,
           format_bytes(kMaxRowBytes));
  }
  return rows;
}

std::string describe_rows(const v1::Table& table) {
  return std::format("{} rows of shape {}", table.dtype(), format_shape(shape_of(table)));
}

bool have_same_rows(const v1::Table& one, const v1::Table& other) {
  return one.dtype() == other.dtype() && shape_of(one) == shape_of(other);
}

void check_new_table(const Schema& schema, const v1::Table& table) {
  if (table.name().empty() || table.name().size() > kLongestName)
    refuse("a table's name is {} (valid: 1 to {} bytes)", quote(table.name()), kLongestName);
  const uint64_t rows =
      table.has_relation()
          ? schema.relations[schema.find_relation(from_message(table.relation()))].id_count()
          : schema.node_types[schema.find_node_type(table.node_type())].count;
  if (table.row_shape_size() > 1 && table.row_shape(0) >= kTellingNodeCount &&
      std::cmp_equal(table.row_shape(0), rows)) {
    refuse("{}: the shape {} starts with the number of {}; give the shape of one row",
           label_of(table), format_shape(shape_of(table)),
           table.has_relation() ? "edges" : "nodes");
  }
  rows_of(table);
}

void check_state(const v1::Table& table, const v1::UpdateRule& rule) {
  const std::vector<v1::Table> wanted = rpc::state_tables(table, rule);
  const auto fits = [](const v1::Table& given, const v1::Table& needed) {
    return key_of(given) == key_of(needed) && have_same_rows(given, needed);
  };
  if (!std::ranges::equal(rule.state(), wanted, fits))
    refuse("{}: the state tables are not those that {} needs", label_of(table),
           rpc::optimizer_of(rule));
}

void fail_lost(const v1::TableInfo& info) {
  fail(ErrorCode::kTableLost, "{} is lost, as {}; {}, or drop the table", label_of(info.table()),
       info.lost_reason(),
       info.last_checkpoint().empty()
           ? "no checkpoint of it is known: load one"
           : "load its last checkpoint, " + quote(info.last_checkpoint()));
}

std::string without_advice(const Error& error) {
  const std::string text = error.what();
  return error.code() == ErrorCode::kTableLost ? text.substr(0, text.rfind("; ")) : text;
}

void check_not_lost(const v1::TableInfo& info) {
  if (!info.lost_reason().empty()) fail_lost(info);
}

}  // namespace graphfeed::tables
