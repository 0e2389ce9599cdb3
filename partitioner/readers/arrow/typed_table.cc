#include "graphfeed/partitioner/readers/arrow/typed_table.h"

#include <arrow/array.h>

#include "graphfeed/partitioner/readers/arrow/added_columns.h"

namespace graphfeed {
namespace {

constexpr int64_t kMostRunRows = 1 << 16;

}  // namespace

void TypedTable::describe_columns(const arrow::Schema& schema, bool has_rows) {
  const std::vector<std::string> indexes = pandas_index_columns(schema);
  const bool ends_with_integers =
      schema.num_fields() > 0 && arrow::is_integer(schema.fields().back()->type()->id());
  for (const auto& field : schema.fields()) {
    const size_t position = columns.size();
    stored_names_.push_back(field->name());
    const bool is_unnamed_time = field->name() == "__index_level_0__" &&
                                 arrow::is_temporal(field->type()->id()) &&
                                 schema.GetFieldIndex("time") < 0;
    columns.push_back(
        {.name = is_unnamed_time ? "time" : field->name(),
         .is_text = is_text(*field->type()) && (!has_rows || holds_text(first_rows(position))),
         .has_values = has_rows && field->type()->id() != arrow::Type::NA,
         // No value has been read, but integers in a table that ends with another type are likely a
         // key.
         .has_distinct_integers = arrow::is_integer(field->type()->id()) && !ends_with_integers,
         .is_index = std::ranges::count(indexes, field->name()) > 0});
  }
}

std::string TypedTable::sign_of_strings(size_t column) {
  if (columns[column].is_text) return "text";
  if (!columns[column].has_values) return "";
  return within(label, [&] { return sign_of_strings_in(first_rows(column)); });
}

Cells TypedTable::read_run(const ArrowColumn& run, uint64_t first_row, const ColumnRequest& request,
                           arrow::MemoryPool* pool) const {
  const std::string& name = stored_names_[request.columns[0].position];
  return read_cells({&run, 1}, request, origin_in(label, name, first_row), scratch, pool);
}

std::vector<Cells> TypedTable::read(const std::vector<ColumnRequest>& requests,
                                    Workspace& workspace) {
  std::vector<ColumnRequest> of_columns;
  for (const ColumnRequest& request : requests) {
    for (size_t i = 0; i < request.columns.size(); ++i) of_columns.push_back(request.for_column(i));
  }
  std::vector<std::vector<Cells>> runs = read_columns(of_columns, workspace);
  std::vector<Cells> cells;
  auto next = runs.begin();
  for (const ColumnRequest& request : requests) {
    std::vector<Cells> whole(request.columns.size());
    for (Cells& column : whole) column = join_cells(std::move(*next++));
    cells.push_back(side_by_side(std::move(whole)));
  }
  return cells;
}

RunSizer::RunSizer(const arrow::DataType& type)
    : rows_(arrow::is_primitive(type.id()) ? kMostRunRows : 16) {}

void RunSizer::observe(uint64_t rows, uint64_t bytes) {
  const auto fitting = static_cast<int64_t>(rows * kMiB / std::max<uint64_t>(bytes, 1));
  rows_ = std::clamp<int64_t>(fitting, 1, std::min(16 * rows_, kMostRunRows));
}

}  // namespace graphfeed
