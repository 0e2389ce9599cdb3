#include "graphfeed/partitioner/readers/arrow/added_columns.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>

#include <nlohmann/json.hpp>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/arrow_io.h"
#include "graphfeed/partitioner/readers/arrow/columns.h"
#include "graphfeed/partitioner/readers/arrow/text/fields.h"

namespace graphfeed {
namespace {

using Json = nlohmann::json;

struct AddedColumn {
  TableColumn column;
  std::string sign_of_strings;
  // The request is for this column alone.
  std::function<Cells(const InputTable&, const ColumnRequest&, uint64_t rows, Workspace&)> read;
};

class WidenedTable : public InputTable {
 public:
  WidenedTable(std::unique_ptr<InputTable> inner, std::vector<AddedColumn> added)
      : InputTable(*inner), inner_(std::move(inner)), added_(std::move(added)) {
    for (const AddedColumn& each : added_) columns.push_back(each.column);
  }

  std::string sign_of_strings(size_t column) override {
    return column < width() ? inner_->sign_of_strings(column)
                            : added_[column - width()].sign_of_strings;
  }

  std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                          Workspace& workspace) override {
    const auto is_own = [&](const ColumnChoice& column) { return column.position < width(); };
    std::vector<ColumnRequest> own;
    for (const ColumnRequest& request : requests) {
      if (std::ranges::all_of(request.columns, is_own)) {
        own.push_back(request);
        continue;
      }
      for (size_t i = 0; i < request.columns.size(); ++i) {
        if (is_own(request.columns[i])) own.push_back(request.for_column(i));
      }
    }
    if (own.empty()) refuse("{}: every column of the file itself is left out", label);
    inner_->rows_go_by_position = rows_go_by_position;
    inner_->checks_spacers = checks_spacers;
    inner_->scratch = scratch;
    const std::vector<Cells> read = inner_->read(own, workspace);
    doubtful_line = inner_->doubtful_line;

    std::vector<Cells> cells;
    auto next = read.begin();
    for (const ColumnRequest& request : requests) {
      if (std::ranges::all_of(request.columns, is_own)) {
        cells.push_back(*next++);
        continue;
      }
      std::vector<Cells> parts;
      for (size_t i = 0; i < request.columns.size(); ++i) {
        const ColumnChoice& column = request.columns[i];
        parts.push_back(is_own(column) ? *next++
                                       : added_[column.position - width()].read(
                                             *this, request.for_column(i),
                                             read.front().rows.count(), workspace));
      }
      cells.push_back(side_by_side(std::move(parts)));
    }
    return cells;
  }

 private:
  size_t width() const { return inner_->columns.size(); }

  std::unique_ptr<InputTable> inner_;
  std::vector<AddedColumn> added_;
};

std::unique_ptr<InputTable> widen(std::unique_ptr<InputTable> table,
                                  std::vector<AddedColumn> added) {
  if (added.empty()) return table;
  return std::make_unique<WidenedTable>(std::move(table), std::move(added));
}

Cells repeat(Cells cells, uint64_t count) {
  std::vector<std::byte> row(cells.rows.row_bytes());
  cells.rows.read(0, 1, row.data());
  cells.rows.shape[0] = static_cast<int64_t>(count);
  cells.rows.reader = [row](uint64_t, uint64_t rows, std::byte* out) {
    for (uint64_t i = 0; i < rows; ++i) out = std::ranges::copy(row, out).out;
  };
  cells.missing *= count;
  return cells;
}

AddedColumn key_column(const std::string& name, const std::optional<std::string>& value) {
  const FieldKind kind = kind_of_field(value.value_or(""));
  // "month=01" is a number, and "zip=01234" and "code=1E5" are not.
  const bool is_number = kind == FieldKind::kInteger ||
                         (kind == FieldKind::kZeroPadded && value->size() == 2) ||
                         (kind == FieldKind::kNumber &&
                          (value->find_first_of("eE") == std::string::npos || parse_bool(*value)));
  const bool is_text = value && !is_number;
  return {{.name = name,
           .is_text = is_text,
           .has_values = value.has_value(),
           .is_added = true,
           .is_folder_key = true},
          is_text                          ? "text"
          : kind == FieldKind::kZeroPadded ? "leading zeros"
                                           : "",
          [name, value](const InputTable& table, const ColumnRequest& request, uint64_t rows,
                        Workspace&) {
            if (rows == 0) return Cells();
            const ArrowColumn one = checked(arrow::MakeArrayFromScalar(
                value ? arrow::BinaryScalar(*value) : arrow::BinaryScalar(), 1));
            return repeat(read_cells({&one, 1}, request, origin_in(table.label, name, 0),
                                     table.scratch, plain_pool()),
                          rows);
          }};
}

Json pandas_indexes(const arrow::Schema& schema) {
  const std::string text = schema.metadata() ? schema.metadata()->Get("pandas").ValueOr("") : "";
  const Json json = Json::parse(text, nullptr, false);
  return json.is_object() ? json.value("index_columns", Json()) : Json();
}

}  // namespace

std::unique_ptr<InputTable> with_folder_keys(std::unique_ptr<InputTable> table,
                                             const FolderKeys& keys) {
  std::vector<AddedColumn> added;
  for (const auto& [name, value] : keys) {
    if (std::ranges::count(table->columns, name, &TableColumn::name) == 0)
      added.push_back(key_column(name, value));
  }
  return widen(std::move(table), std::move(added));
}

std::vector<std::string> pandas_index_columns(const arrow::Schema& schema) {
  std::vector<std::string> names;
  for (const Json& index : pandas_indexes(schema)) {
    if (index.is_string()) names.push_back(index);
  }
  return names;
}

std::unique_ptr<InputTable> with_range_index(std::unique_ptr<InputTable> table,
                                             const arrow::Schema& schema) {
  std::vector<AddedColumn> added;
  for (const Json& index : pandas_indexes(schema)) {
    if (!index.is_object()) continue;
    const auto at = [&](const char* key) { return index.value(key, Json()); };
    if (!at("start").is_number_integer() || !at("step").is_number_integer()) continue;
    const auto start = at("start").get<uint64_t>();
    const auto step = at("step").get<uint64_t>();
    // An unnamed index that counts up says no more than the rows' order does.
    const auto stop = at("stop").is_number_integer() ? at("stop").get<uint64_t>() : start;
    if (!at("name").is_string() && at("step") > 0) continue;
    const std::string name = at("name").is_string() ? at("name") : "__index_level_0__";
    if (std::ranges::count(table->columns, name, &TableColumn::name) > 0) continue;
    const auto read = [start, stop, step, name](const InputTable& owner,
                                                const ColumnRequest& request, uint64_t rows,
                                                Workspace& workspace) {
      // The metadata survives a slice or a filter, and a dataset has that of its first file.
      const auto beyond = static_cast<int64_t>(start + rows * step - stop);
      const auto stride = static_cast<int64_t>(step);
      if (stride == 0 || beyond / stride != 0 || (beyond != 0 && (beyond < 0) != (stride < 0))) {
        refuse(
            "{}: pandas' index {} is only in its metadata, which is about other rows than its {}; "
            "save the index as a column, with reset_index()",
            owner.label, quote(name), rows);
      }
      Rows values =
          map_integers(counting_from(0, rows), [=](uint64_t row) { return start + row * step; });
      values.locator = [origin = origin_in(owner.label, name, 0)](uint64_t row) {
        return origin->where(row);
      };
      return within(owner.label, [&] { return cells_of(values, request, workspace); });
    };
    added.push_back({{.name = name, .is_index = true, .is_added = true}, "", read});
  }
  return widen(std::move(table), std::move(added));
}

}  // namespace graphfeed
