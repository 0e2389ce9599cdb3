#include "graphfeed/partitioner/readers/cells.h"

#include <algorithm>
#include <cmath>

#include "graphfeed/partitioner/node_ranks.h"
#include "graphfeed/partitioner/row_scatter.h"
#include "graphfeed/partitioner/time_rows.h"

namespace graphfeed {
namespace {

// pandas turns a column of integers into floats once it has had a missing value.
Rows whole_numbers(const Rows& floats) {
  return convert(cast(floats, DType::kFloat64), DType::kInt64, floats.row_shape(),
                 [floats, width = floats.row_bytes() / size_of(floats.dtype)](
                     const std::byte* in, uint64_t first, uint64_t count, std::byte* out) {
                   for (uint64_t i = 0; i < count * width; ++i) {
                     const double value = reinterpret_cast<const double*>(in)[i];
                     if (!is_exact_id(value, size_of(floats.dtype)))
                       refuse("{} at {} is not an ID that {} holds exactly; store IDs as integers",
                              value, floats.where(first + i / width), name_of(floats.dtype));
                     reinterpret_cast<int64_t*>(out)[i] = static_cast<int64_t>(value);
                   }
                 });
}

// Integers among string IDs stand for their decimal digits.
Rows number_as_strings(const Rows& ids, const ColumnRequest& request, Workspace& workspace) {
  const Rows integers = as_integers(ids, "the IDs");
  Rows numbers = spool(workspace, DType::kInt64, integers.shape, [&](const ByteSink& sink) {
    for_each_block(integers, [&](uint64_t first, const Array& block) {
      std::vector<std::string> texts;
      for (const int64_t id : block.values<int64_t>()) {
        texts.push_back(ids.dtype == DType::kUInt64 ? std::to_string(static_cast<uint64_t>(id))
                                                    : std::to_string(id));
      }
      std::vector<int64_t> found;
      try {
        found = request.strings->number({texts.begin(), texts.end()}, request.marks_missing);
      } catch (const CellError& error) {
        throw error.within(std::format("row {}", first + error.row));
      }
      sink(std::as_bytes(std::span(found)));
    });
  });
  numbers.locator = ids.locator;
  return numbers;
}

DType dtype_for_all(const std::vector<Cells>& all) {
  const auto any = [&](auto holds) {
    return std::ranges::any_of(all, [&](const Cells& cells) { return holds(cells.rows.dtype); });
  };
  const DType first = all.front().rows.dtype;
  if (!any([&](DType other) { return other != first; })) return first;
  if (!any(is_float)) return DType::kInt64;
  const auto is_wide = [](DType other) { return size_of(other) > (is_float(other) ? 4U : 2U); };
  return any(is_wide) ? DType::kFloat64 : DType::kFloat32;
}

Rows widen(const Cells& cells, DType dtype) {
  const Rows& rows = cells.rows;
  if (rows.dtype == dtype || size_of(rows.dtype) < 8 || is_float(rows.dtype) ||
      (rows.dtype == DType::kInt64 && (cells.from_text && cells.fits_float64)))
    return cast(rows, dtype);
  const uint64_t width = rows.row_bytes() / sizeof(int64_t);
  const auto check = [rows, dtype, width](const std::byte* in, uint64_t first, uint64_t count,
                                          std::byte* out) {
    const auto* values = reinterpret_cast<const int64_t*>(in);
    for (uint64_t i = 0; i < count * width; ++i) {
      const bool is_beyond = is_float(dtype) && (values[i] > 1LL << 53 || values[i] < -(1LL << 53));
      if (is_beyond || (rows.dtype == DType::kUInt64 && values[i] < 0)) {
        refuse("the integer at {} is too large for {}, which other values of its feature need",
               rows.where(first + i / width), name_of(dtype));
      }
    }
    std::copy_n(in, count * rows.row_bytes(), out);
  };
  return cast(convert(rows, rows.dtype, rows.row_shape(), check), dtype);
}

// Casts all to one dtype, and returns their combined flags, without rows.
Cells unify(std::vector<Cells>& all) {
  Cells whole{.unit = all.front().unit, .from_text = true, .is_blank = true};
  bool has_fractions = false;
  for (const Cells& cells : all) {
    whole.from_text &= cells.from_text;
    whole.fits_float32 &= cells.fits_float32;
    whole.fits_float64 &= cells.fits_float64;
    whole.missing += cells.missing;
    whole.is_blank &= cells.is_blank;
    if (cells.unit != whole.unit) whole.unit.reset();
    if (!whole.missing_integer) whole.missing_integer = cells.missing_integer;
    has_fractions |= is_float(cells.rows.dtype) && !cells.missing_integer;
  }
  if (has_fractions) whole.missing_integer = nullptr;
  const DType dtype = dtype_for_all(all);
  for (Cells& cells : all) cells.rows = widen(cells, dtype);
  return whole;
}

// Rows that were all missing take the shape of the others, and their dtype if that is a float.
void match_blanks(std::vector<Cells>& parts, const Cells& model) {
  const uint64_t width = model.rows.row_bytes() / size_of(model.rows.dtype);
  for (Cells& part : parts) {
    if (!(part.is_blank || part.is_filled) || model.is_blank) continue;
    if (part.is_blank && model.unit) throw part.missing_integer();
    if (is_float(model.rows.dtype))
      part.rows =
          cast(part.rows, size_of(model.rows.dtype) == 8 ? DType::kFloat64 : DType::kFloat32);
    part.rows = convert(part.rows, part.rows.dtype, model.rows.row_shape(),
                        [width, size = size_of(part.rows.dtype)](const std::byte* in, uint64_t,
                                                                 uint64_t count, std::byte* out) {
                          for (uint64_t i = 0; i < count * width; ++i)
                            std::copy_n(in + i / width * size, size, out + i * size);
                        });
    part.from_text = model.from_text;
  }
}

void match_kinds(std::vector<Cells>& parts, const Cells& model) {
  std::optional<TimeUnit> finest;
  for (const Cells& part : parts) {
    const auto refuse_mix = [&](const char* what) {
      refuse("a column has {} at only one of {} and {}", what, model.rows.where(0),
             part.rows.where(0));
    };
    if (part.unit.has_value() != model.unit.has_value()) refuse_mix("times");
    if (part.rows.row_shape() != model.rows.row_shape()) refuse_mix("lists of that length");
    if (!part.missing_integer && !model.missing_integer &&
        (part.rows.dtype == DType::kBool) != (model.rows.dtype == DType::kBool))
      refuse_mix("true and false");
    finest = std::max(finest, part.unit);
  }
  // Nanoseconds cannot reach the year 9999, which tables use for "no end".
  const auto is_beyond = [&](const Cells& part) {
    return part.unit < finest && !fit_unit(part.rows, *part.unit, *finest);
  };
  if (finest == TimeUnit::kNanosecond && std::ranges::any_of(parts, is_beyond))
    finest = TimeUnit::kMicrosecond;
  for (Cells& part : parts) {
    if (part.unit == finest) continue;
    part.rows = change_unit(part.rows, *part.unit, *finest);
    part.unit = finest;
  }
}

Rows mark_missing(const Rows& labels) {
  const uint64_t width = labels.row_bytes() / sizeof(double);
  return convert(
      labels, DType::kInt64, labels.row_shape(),
      [labels, width](const std::byte* in, uint64_t first, uint64_t count, std::byte* out) {
        for (uint64_t i = 0; i < count * width; ++i) {
          const double label = reinterpret_cast<const double*>(in)[i];
          if (label == kMissing) {
            refuse(
                "the label at {} is -1, which would also mark those that are missing; give them "
                "a value with --fill COLUMN:VALUE or fill=",
                labels.where(first + i / width));
          }
          reinterpret_cast<int64_t*>(out)[i] =
              std::isnan(label) ? kMissing : static_cast<int64_t>(label);
        }
      });
}

}  // namespace

ColumnRequest ColumnRequest::for_column(size_t i) const {
  return {{columns[i]}, as, strings, kind_was_given, marks_missing, missing_marks};
}

Cells cells_of(const Rows& array, const ColumnRequest& request, Workspace& workspace) {
  if (request.as == ReadAs::kValues) return {array};
  const Rows rows = is_float(array.dtype) ? whole_numbers(array) : array;
  return {request.strings ? number_as_strings(rows, request, workspace) : rows};
}

Cells side_by_side(std::vector<Cells> columns) {
  if (columns.size() == 1) return columns.front();
  // Text has no types, so one fraction anywhere in a matrix from text makes all of it floats.
  for (Cells& column : columns) {
    if (column.missing_integer && !column.from_text) throw column.missing_integer();
    if (!column.from_text || column.unit <= TimeUnit::kSecond) continue;
    // In a matrix, times lose their unit, so every run of rows must count in seconds.
    column.rows = to_fractions(column.rows, *column.unit, TimeUnit::kSecond);
    column.unit = TimeUnit::kSecond;
    column.fits_float32 = false;
  }
  Cells joined = unify(columns);
  joined.is_blank = false;
  std::vector<Rows> all;
  uint64_t row_bytes = 0;
  for (Cells& column : columns) row_bytes += all.emplace_back(std::move(column.rows)).row_bytes();
  const Rows& any = all.front();
  joined.rows = {any.dtype,
                 {any.shape[0], static_cast<int64_t>(row_bytes / size_of(any.dtype))},
                 [all, row_bytes](uint64_t first, uint64_t count, std::byte* out) {
                   std::vector<std::byte> run;
                   for (const Rows& column : all) {
                     const uint64_t bytes = column.row_bytes();
                     run.resize(count * bytes);
                     column.read(first, count, run.data());
                     for (uint64_t row = 0; row < count; ++row)
                       std::copy_n(run.data() + row * bytes, bytes, out + row * row_bytes);
                     out += bytes;
                   }
                 }};
  joined.rows.locator = any.locator;
  return joined;
}

Cells join_cells(std::vector<Cells> parts) {
  if (parts.empty()) return {};
  const auto is_empty = [](const Cells& part) { return part.rows.count() == 0; };
  if (std::ranges::all_of(parts, is_empty)) return parts.front();
  std::erase_if(parts, is_empty);
  const Cells model = *std::ranges::min_element(
      parts, {}, [](const Cells& part) { return std::pair(part.is_blank, part.is_filled); });
  match_blanks(parts, model);
  match_kinds(parts, model);
  Cells joined = unify(parts);
  std::vector<Rows> rows(parts.size());
  std::ranges::transform(parts, rows.begin(), [](Cells& part) { return std::move(part.rows); });
  joined.rows = concatenate(std::move(rows));
  return joined;
}

Cells settle(Cells cells, const ColumnRequest& request) {
  Rows& rows = cells.rows;
  if (cells.missing_integer) {
    if (!request.marks_missing) throw cells.missing_integer();
    rows = mark_missing(rows);
  }
  if (!cells.from_text) return cells;
  if (cells.unit == TimeUnit::kMicrosecond) {
    // Times from text count seconds, with or without fractions, as precisely as float64 allows.
    rows = to_fractions(rows, *cells.unit, TimeUnit::kSecond);
    cells.unit = TimeUnit::kSecond;
  } else if (is_integer(rows.dtype)) {
    rows = cast(rows, DType::kInt64);
  } else if (rows.dtype == DType::kFloat64 && cells.fits_float32) {
    rows = cast(rows, DType::kFloat32);
  }
  return cells;
}

bool is_hash(int64_t id, bool is_unsigned) {
  if (id >= 0 || id == -1) return false;
  const bool is_mark = id > -(1 << 20) || id == INT32_MIN || id == -INT32_MAX || id <= -INT64_MAX ||
                       std::to_string(id).find_first_not_of("-9") == std::string::npos;
  return is_unsigned || !is_mark;
}

}  // namespace graphfeed
