#include "graphfeed/partitioner/readers/arrow/cell_texts.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/arrow_io.h"
#include "graphfeed/partitioner/readers/arrow/text/fields.h"

namespace graphfeed {
namespace {

using Texts = std::span<const std::string_view>;

bool is_missing(std::string_view cell) {
  return cell.empty() || ((cell[0] < '0' || cell[0] > '9') && is_missing_mark(cell));
}

bool is_nan_text(std::string_view cell) { return cell == "nan" || cell == "NaN"; }

std::string separator_hint(std::string_view cell) {
  return cell.find_first_of("\t;, |") == cell.npos ? ""
                                                   : "; the separator must be the same on every "
                                                     "line, and numbers must not mark thousands";
}

[[noreturn]] void refuse_value(uint64_t row, std::string_view cell) {
  throw CellError(
      row, std::format("{} is not a number or a date such as 2024-01-31{}; for another form of "
                       "date give --time-format COLUMN:%d/%m/%Y, or in --columns FILE=... name "
                       "its column - to leave it out or NAME:text for categories",
                       quote(cell), is_date_like(cell) ? "" : separator_hint(cell)));
}

[[noreturn]] void refuse_mix(uint64_t row, std::string_view cell, const char* kinds) {
  throw CellError(row, std::format("{} mixes {}", quote(cell), kinds));
}

// `parse` takes a cell that is not missing and its row, and may return nothing, to give up.
template <typename Builder, typename Parse>
ArrowColumn build(Builder builder, Texts cells, Parse parse) {
  check(builder.Reserve(std::ssize(cells)));
  for (uint64_t row = 0; row < cells.size(); ++row) {
    const std::string_view cell = trim(cells[row]);
    if (is_missing(cell)) {
      builder.UnsafeAppendNull();
      continue;
    }
    const auto value = parse(cell, row);
    if (!value) return nullptr;
    builder.UnsafeAppend(*value);
  }
  return checked(builder.Finish());
}

ArrowColumn parse_numbers(Texts cells, char decimal, arrow::MemoryPool* pool) {
  const auto as_integer = [](std::string_view cell, uint64_t) { return parse_integer(cell); };
  if (ArrowColumn integers = build(arrow::Int64Builder(pool), cells, as_integer)) return integers;
  return build(arrow::DoubleBuilder(pool), cells, [&](std::string_view cell, uint64_t row) {
    const std::optional<double> number = parse_float(cell, decimal);
    if (!number && parse_bool(cell)) refuse_mix(row, cell, "numbers with true and false");
    if (!number && parse_time(cell)) refuse_mix(row, cell, "dates with numbers");
    if (!number) refuse_value(row, cell);
    if (std::abs(*number) < 0x1p53 || cell.find_first_not_of("+-0123456789") != cell.npos)
      return number;
    const std::optional<int64_t> integer = parse_integer(cell);
    if (!integer) throw CellError(row, quote(cell) + " is not a 64-bit integer");
    if (static_cast<long double>(*integer) != *number)
      throw CellError(row, std::format("the column has fractions, and no float can hold {}", cell));
    return number;
  });
}

ArrowColumn parse_bools(Texts cells, arrow::MemoryPool* pool) {
  return build(arrow::BooleanBuilder(pool), cells, [](std::string_view cell, uint64_t row) {
    if (const std::optional<bool> truth = parse_bool(cell)) return truth;
    refuse_mix(row, cell, "numbers with true and false");
  });
}

Instant time_in(std::string_view cell, uint64_t row, const std::string& format) {
  if (const auto time = format.empty() ? parse_time(cell) : parse_time(cell, format)) return *time;
  if (!format.empty())
    throw CellError(row,
                    std::format("{} is not a time of the form {}", quote(cell), quote(format)));
  if (parse_float(cell, '.')) refuse_mix(row, cell, "numbers with dates");
  refuse_value(row, cell);
}

ArrowColumn parse_times(Texts given, const std::string& format, arrow::MemoryPool* pool) {
  constexpr int64_t kBillion = 1'000'000'000;
  using Unit = std::pair<arrow::TimeUnit::type, int64_t>;
  std::vector cells(given.begin(), given.end());
  std::ranges::replace_if(cells, is_nan_text, std::string_view());
  ArrowColumn times;
  for (const auto& [unit, nanoseconds] : {Unit{arrow::TimeUnit::SECOND, kBillion},
                                          {arrow::TimeUnit::MICRO, 1000},
                                          {arrow::TimeUnit::NANO, 1}}) {
    const auto as_ticks = [&](std::string_view cell, uint64_t row) -> std::optional<int64_t> {
      const Instant time = time_in(cell, row, format);
      if (time.nanoseconds % nanoseconds != 0) return std::nullopt;
      int64_t ticks = 0;
      if (__builtin_mul_overflow(time.seconds, kBillion / nanoseconds, &ticks) ||
          __builtin_add_overflow(ticks, time.nanoseconds / nanoseconds, &ticks))
        throw CellError(row, quote(cell) + " is beyond the years that nanoseconds can count");
      return ticks;
    };
    times = build(arrow::TimestampBuilder(arrow::timestamp(unit), pool), cells, as_ticks);
    if (times) break;
  }
  return times;
}

ArrowColumn parse_vectors(Texts cells, size_t length, const TextRules& rules,
                          arrow::MemoryPool* pool) {
  std::vector<std::string_view> items;
  for (uint64_t row = 0; row < cells.size(); ++row) {
    const std::string_view cell = trim(cells[row]);
    const auto own = is_missing(cell) ? std::vector<std::string_view>(length)
                                      : split_vector(cell, rules.decimal);
    if (own.size() != length) {
      throw CellError(row, std::format("{} is not a vector of {} numbers, as those before it are",
                                       quote(cell), length));
    }
    items.insert(items.end(), own.begin(), own.end());
  }
  try {
    const ArrowColumn numbers = parse_numbers(items, '.', pool);
    return checked(arrow::FixedSizeListArray::FromArrays(numbers, static_cast<int32_t>(length)));
  } catch (const CellError& error) {
    throw CellError(error.row / length, error.what());
  }
}

}  // namespace

ArrowColumn parse_values(Texts cells, const TextRules& rules, arrow::MemoryPool* pool) {
  const auto found = std::ranges::find_if_not(cells, is_missing, trim);
  if (found == cells.end()) return std::make_shared<arrow::NullArray>(cells.size());
  if (!rules.time_format.empty()) return parse_times(cells, rules.time_format, pool);
  const std::string_view first = trim(*found);
  const char decimal = rules.decimal.value_or('.');
  const auto telling = std::find_if(found, cells.end(), [](std::string_view cell) {
    return !is_missing(trim(cell)) && !is_nan_text(cell);
  });
  if (telling != cells.end() && parse_time(trim(*telling))) return parse_times(cells, {}, pool);
  if (parse_float(first, decimal)) return parse_numbers(cells, decimal, pool);
  if (parse_bool(first)) return parse_bools(cells, pool);

  const std::vector<std::string_view> items = split_vector(first, rules.decimal);
  if (items.size() > 1 ? parse_float(items[0], '.') && parse_float(items[1], '.') : !items.empty())
    return parse_vectors(cells, items.size(), rules, pool);
  refuse_value(found - cells.begin(), first);
}

ArrowColumn parse_ids(Texts cells, const ColumnRequest& request, const TextRules& rules,
                      arrow::MemoryPool* pool) {
  const auto refuse_id = [](uint64_t row, std::string_view cell) {
    throw CellError(row,
                    std::format("{} is not a 64-bit integer{}; if the IDs are text, give --ids "
                                "string",
                                quote(cell), separator_hint(cell)));
  };
  for (uint64_t row = 0; row < cells.size() && !request.marks_missing; ++row) {
    if (const std::string_view cell = trim(cells[row]); !cell.empty() && is_missing(cell))
      refuse_id(row, cell);
  }
  return build(arrow::Int64Builder(pool), cells, [&](std::string_view cell, uint64_t row) {
    if (cell[0] == '0' && !request.kind_was_given &&
        kind_of_field(cell) == FieldKind::kZeroPadded) {
      throw CellError(row, quote(cell) +
                               " has a leading zero, and no ID at the start of the file has; give "
                               "--ids string to keep it, or --ids integer to drop it");
    }
    std::optional<int64_t> id = parse_integer(cell);
    if (!id) id = parse_whole_float(cell, rules.decimal.value_or('.'));
    if (!id) refuse_id(row, cell);
    return id;
  });
}

}  // namespace graphfeed
