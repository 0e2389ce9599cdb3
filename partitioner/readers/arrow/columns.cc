#include "graphfeed/partitioner/readers/arrow/columns.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/arrow_io.h"
#include "graphfeed/partitioner/readers/arrow/numbers.h"
#include "graphfeed/partitioner/readers/arrow/plain_columns.h"
#include "graphfeed/partitioner/readers/arrow/text/fields.h"

namespace graphfeed {
namespace {

constexpr const char* kMissingId =
    R"(a value is missing; to leave such rows out, give --dangling drop or dangling="drop")";

class RowOrigin : public Origin {
 public:
  RowOrigin(std::string label, std::string column, uint64_t first_row)
      : label_(std::move(label)), column_(std::move(column)), first_row_(first_row) {}

  std::string where(uint64_t row) const override {
    return std::format("row {} of {}", first_row_ + row, label_);
  }
  Error error_at(uint64_t row, size_t, const Error& cause) const override {
    return cause.within(
        std::format("{}: column {}: row {}", label_, quote(column_), first_row_ + row));
  }

 private:
  std::string label_;
  std::string column_;
  uint64_t first_row_;
};

// Reads one column of a request.
class ColumnReader {
 public:
  ColumnReader(const ColumnRequest& request, const ColumnChoice& choice, const Origin& origin,
               arrow::MemoryPool* pool)
      : request_(request), choice_(choice), origin_(origin), pool_(pool) {}

  Numbers read(const ArrowColumn& given) const {
    const ArrowColumn column = plain(given, request_.strings != nullptr, pool_);
    if (request_.as == ReadAs::kValues) return read_values(column);
    return {request_.strings ? number_strings(column) : read_integer_ids(column)};
  }

 private:
  std::vector<std::string_view> texts_in(const ArrowColumn& column) const {
    std::vector<std::string_view> texts = strings_in(*column);
    for (const std::string& mark : request_.missing_marks)
      std::ranges::replace(texts, mark, std::string_view());
    return texts;
  }

  ArrowColumn as_strings(const ArrowColumn& column) const {
    if (has_strings(*column)) return column;
    const bool are_floats = arrow::is_floating(column->type_id());
    if (ArrowColumn strings =
            try_cast(are_floats ? whole_numbers(column) : column, arrow::utf8(), pool_))
      return strings;
    throw CellError(
        0, quote(column->type()->ToString()) + " is not a valid type for IDs or categories");
  }

  // pandas turns a column of integers into floats once it has had a missing value.
  ArrowColumn whole_numbers(const ArrowColumn& column) const {
    const Array floats = numbers_in(try_cast(column, arrow::float64(), pool_), {}, pool_).values;
    std::vector<std::string> texts;
    for (const double value : floats.values<double>()) {
      if (!std::isnan(value) && !is_exact_id(value, column->type()->byte_width())) {
        throw CellError(texts.size(),
                        std::format("{} is not an ID that {} holds exactly; store IDs as integers",
                                    value, column->type()->ToString()));
      }
      texts.push_back(std::isnan(value) ? "" : std::to_string(static_cast<int64_t>(value)));
    }
    return parse_ids(std::vector<std::string_view>(texts.begin(), texts.end()), {}, {}, pool_);
  }

  Numbers read_values(ArrowColumn column) const {
    if (!choice_.time_format.empty()) column = as_strings(column);
    const bool are_strings = has_strings(*column);
    if (are_strings)
      column = parse_values(texts_in(column), {origin_.decimal, choice_.time_format}, pool_);
    column = without_marks(column, request_.missing_marks, pool_);
    if (column->null_count() == column->length() && !choice_.fill &&
        !arrow::is_floating(column->type_id()))
      column = std::make_shared<arrow::NullArray>(column->length());
    Numbers numbers = numbers_in(column, choice_.fill, pool_);
    numbers.about.from_text = are_strings || origin_.is_text;
    // In text, a later fraction may still turn the column into floats.
    if (numbers.first_missing && !numbers.about.from_text && !numbers.about.is_blank &&
        !request_.marks_missing)
      throw CellError(*numbers.first_missing, kMissingValue);
    return numbers;
  }

  Array read_integer_ids(ArrowColumn column) const {
    if (has_strings(*column))
      column = parse_ids(texts_in(column), request_, {origin_.decimal}, pool_);
    if (arrow::is_floating(column->type_id())) column = whole_numbers(column);
    column = without_marks(column, request_.missing_marks, pool_);
    if (!request_.marks_missing) {
      if (column->null_count() == 0) return numbers_in(column, {}, pool_).values;
      int64_t row = 0;
      while (column->IsValid(row)) ++row;
      throw CellError(row, kMissingId);
    }
    column = try_cast(column, arrow::int64(), pool_);
    if (!column) throw CellError(0, "the IDs are not 64-bit integers; give --ids string");
    return numbers_in(column, std::to_string(kMissing), pool_).values;
  }

  void check_text(std::string_view text, uint64_t row) const {
    if (text[0] == '#' && is_spreadsheet_error(text))
      throw CellError(row, quote(text) + " is a spreadsheet's error");
    if (request_.as == ReadAs::kCategories && (text.starts_with("{'") || text.starts_with("{\"")))
      throw CellError(
          row, quote(text) + " starts a dictionary; write its values as columns of their own");
  }

  Array number_strings(const ArrowColumn& column) const {
    const ArrowColumn strings = as_strings(column);
    std::vector<std::string_view> texts = texts_in(strings);
    const bool are_ids = request_.as == ReadAs::kIds;
    for (uint64_t row = 0; row < texts.size(); ++row) {
      std::string_view& text = texts[row];
      if (!text.empty()) {
        if (origin_.is_text) check_text(text, row);
      } else if (are_ids && !request_.marks_missing) {
        throw CellError(row, kMissingId);
      } else if (are_ids || origin_.is_text || !text.data()) {
        text = choice_.fill ? std::string_view(*choice_.fill) : std::string_view();
      }
    }
    return make_array(DType::kInt64, request_.strings->number(texts, request_.marks_missing));
  }

  const ColumnRequest& request_;
  const ColumnChoice& choice_;
  const Origin& origin_;
  arrow::MemoryPool* pool_;
};

uint64_t bits_used(std::span<const int64_t> numbers) {
  uint64_t bits = 0;
  for (const int64_t number : numbers) bits |= number ^ (number >> 63);
  return bits;
}

void note_what_fits(const Array& values, Cells& about) {
  if (values.dtype == DType::kInt64) {
    const uint64_t bits = bits_used(values.values<int64_t>());
    about.fits_float32 = bits >> FLT_MANT_DIG == 0;
    about.fits_float64 = bits >> DBL_MANT_DIG == 0;
  } else if (values.dtype == DType::kFloat64) {
    // Beyond 2^24 a number is more likely a time or a count than a measurement, and rounding would
    // spoil it.
    about.fits_float32 = std::ranges::none_of(values.values<double>(), [](double number) {
      const double size = std::abs(number);
      return (size > 0x1p24 && size <= DBL_MAX) || (size > 0 && size < FLT_MIN);
    });
  }
}

// Writing these takes most of the time spent outside Arrow, so integers use 4 bytes if they fit.
Rows keep(const Array& values, const std::shared_ptr<ScratchFile>& scratch) {
  const std::span wide = values.values<int64_t>();
  if (values.dtype != DType::kInt64 || bits_used(wide) >> 31 != 0)
    return rows_in(scratch, scratch->append(values.bytes()), values.dtype, values.shape);
  const auto narrow = std::make_unique_for_overwrite<int32_t[]>(wide.size());
  std::ranges::copy(wide, narrow.get());
  const uint64_t offset = scratch->append(std::as_bytes(std::span(narrow.get(), wide.size())));
  return cast(rows_in(scratch, offset, DType::kInt32, values.shape), DType::kInt64);
}

}  // namespace

std::shared_ptr<const Origin> origin_in(const std::string& label, const std::string& column,
                                        uint64_t first_row) {
  return std::make_shared<RowOrigin>(label, column, first_row);
}

Cells read_cells(std::span<const ArrowColumn> columns, const ColumnRequest& request,
                 const std::shared_ptr<const Origin>& origin,
                 const std::shared_ptr<ScratchFile>& scratch, arrow::MemoryPool* pool) {
  const auto locator = [origin](uint64_t row) { return origin->where(row); };
  std::vector<Cells> all;
  Array values;
  for (size_t i = 0; i < columns.size(); ++i) {
    const ColumnChoice& choice = request.columns[i];
    Numbers numbers;
    try {
      numbers = ColumnReader(request, choice, *origin, pool).read(columns[i]);
    } catch (const CellError& error) {
      throw origin->error_at(error.row, choice.position, error);
    }
    values = numbers.values;
    Cells& cells = all.emplace_back(numbers.about);
    if (cells.from_text) note_what_fits(values, cells);
    cells.rows = values;
    cells.rows.locator = locator;
    if (!numbers.first_missing) continue;
    cells.missing_integer = [origin, row = *numbers.first_missing, position = choice.position] {
      return origin->error_at(row, position, {ErrorCode::kInvalidArgument, kMissingValue});
    };
  }
  Cells cells = side_by_side(std::move(all));
  if (columns.size() > 1) {
    std::vector<std::byte> matrix(cells.rows.count() * cells.rows.row_bytes());
    cells.rows.read(0, cells.rows.count(), matrix.data());
    values = make_array(cells.rows.dtype, std::move(matrix), cells.rows.shape);
  }
  cells.rows = keep(values, scratch);
  cells.rows.locator = locator;
  return cells;
}

bool is_text(const arrow::DataType& type) {
  if (type.id() == arrow::Type::DICTIONARY)
    return is_text(*static_cast<const arrow::DictionaryType&>(type).value_type());
  if (type.id() == arrow::Type::EXTENSION)
    return is_text(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  return arrow::is_base_binary_like(type.id()) || arrow::is_binary_view_like(type.id()) ||
         (type.id() == arrow::Type::FIXED_SIZE_BINARY && type.byte_width() == 16);
}

bool holds_text(const ArrowColumn& first_rows) {
  if (!is_text(*first_rows->type())) return false;
  const ArrowColumn strings = plain(first_rows, true, plain_pool());
  std::vector<std::string_view> texts = strings_in(*strings);
  std::erase_if(texts, is_missing_mark);
  const auto is_value = [](std::string_view text) {
    return parse_time(text) || (text[0] == '[' && is_vector(text));
  };
  return 2 * std::ranges::count_if(texts, is_value) <= std::ssize(texts);
}

std::string sign_of_strings_in(const ArrowColumn& first_rows) {
  if (is_text(*first_rows->type())) return "text";
  const arrow::Type::type id = first_rows->type_id();
  if (!arrow::is_integer(id) && !arrow::is_decimal(id) && id != arrow::Type::DICTIONARY) return "";
  arrow::MemoryPool* const pool = plain_pool();
  const ArrowColumn texts = try_cast(plain(first_rows, true, pool), arrow::utf8(), pool);
  return texts && std::ranges::any_of(strings_in(*texts), is_hash_text) ? kSignOfHashes : "";
}

}  // namespace graphfeed
