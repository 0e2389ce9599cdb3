#include "graphfeed/partitioner/readers/cells.h"

#include <algorithm>
#include <cmath>

#include "graphfeed/common/error.h"
#include "graphfeed/partitioner/node_ranks.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

// pandas makes floats of integers once a column has had a gap.
Rows whole_numbers(const Rows& floats) {
  const double limit = floats.dtype == DType::kFloat64   ? 0x1p53
                       : floats.dtype == DType::kFloat32 ? 0x1p24
                                                         : 0x1p8;
  return convert(cast(floats, DType::kFloat64), DType::kInt64, floats.row_shape(),
                 [floats, limit, width = floats.row_bytes() / size_of(floats.dtype)](
                     const std::byte* in, uint64_t first, uint64_t count, std::byte* out) {
                   for (uint64_t i = 0; i < count * width; ++i) {
                     const double value = reinterpret_cast<const double*>(in)[i];
                     if (!(std::abs(value) < limit) || value != std::trunc(value))
                       refuse("{} at {} is not an ID that {} holds exactly; store IDs as integers",
                              value, floats.where(first + i / width), name_of(floats.dtype));
                     reinterpret_cast<int64_t*>(out)[i] = static_cast<int64_t>(value);
                   }
                 });
}

// Integers among string IDs stand for their decimal digits.
Rows number_as_strings(const Rows& ids, StringNumbering& numbering, Workspace& workspace) {
  const Rows integers = as_integers(ids, "the IDs");
  Rows numbers = spool(workspace, DType::kInt64, integers.shape, [&](const ByteSink& sink) {
    for_each_block(integers, [&](uint64_t first, const Array& block) {
      std::vector<int64_t> found;
      try {
        for (const int64_t id : block.values<int64_t>())
          found.push_back(numbering.number(ids.dtype == DType::kUInt64
                                               ? std::to_string(static_cast<uint64_t>(id))
                                               : std::to_string(id)));
      } catch (const Error& error) {
        throw error.within(std::format("row {}", first + found.size()));
      }
      sink(std::as_bytes(std::span(found)));
    });
  });
  numbers.locator = ids.locator;
  return numbers;
}

Rows side_by_side(std::vector<Rows> columns) {
  const auto has = [&](auto holds) { return std::ranges::any_of(columns, holds, &Rows::dtype); };
  DType dtype = columns.front().dtype;
  if (has([&](DType other) { return other != dtype; })) {
    const bool floats =
        has([](DType other) { return other != DType::kBool && !is_integer(other); });
    dtype = !floats ? DType::kInt64
            : has([](DType other) {
                return size_of(other) == 8 || other == DType::kInt32 || other == DType::kUInt32;
              })
                ? DType::kFloat64
                : DType::kFloat32;
  }
  uint64_t row_bytes = 0;
  for (Rows& column : columns) {
    if (dtype == DType::kFloat64 && column.dtype == DType::kInt64 && column.shape.size() == 1) {
      column = map_integers(column, [](int64_t value) {
        if (value > int64_t{1} << 53 || value < -(int64_t{1} << 53))
          refuse("a feature has fractions, and no float can hold {}", value);
        return value;
      });
    }
    column = cast(column, dtype);
    row_bytes += column.row_bytes();
  }
  Rows joined(dtype, {columns.front().shape[0], static_cast<int64_t>(row_bytes / size_of(dtype))},
              [columns, row_bytes](uint64_t first, uint64_t count, std::byte* out) {
                std::vector<std::byte> run;
                for (const Rows& column : columns) {
                  const uint64_t bytes = column.row_bytes();
                  run.resize(count * bytes);
                  column.read(first, count, run.data());
                  for (uint64_t row = 0; row < count; ++row)
                    std::copy_n(run.data() + row * bytes, bytes, out + row * row_bytes);
                  out += bytes;
                }
              });
  joined.locator = columns.front().locator;
  return joined;
}

}  // namespace

Cells cells_of(const std::vector<Rows>& columns, const ColumnRequest& request,
               Workspace& workspace) {
  if (columns.size() > 1) return {side_by_side(columns)};
  Rows rows = columns.front();
  if (request.as == ReadAs::kValues) return {rows};
  if (!is_integer(rows.dtype) && rows.dtype != DType::kBool) rows = whole_numbers(rows);
  return {request.strings ? number_as_strings(rows, *request.strings, workspace) : rows};
}

Cells join_cells(const std::vector<Cells>& parts) {
  Cells joined{.from_text = true};
  std::vector<Rows> filled;
  for (const Cells& part : parts) {
    if (part.rows.count() == 0) continue;
    filled.push_back(part.rows);
    joined.from_text &= part.from_text;
    joined.fits_float32 &= part.fits_float32;
    joined.fits_float64 &= part.fits_float64;
  }
  if (filled.empty()) return parts.front();
  const bool fractions = std::ranges::count(filled, DType::kFloat64, &Rows::dtype) > 0;
  for (Rows& rows : filled) {
    if (!is_integer(rows.dtype) || !joined.from_text) continue;
    if (fractions && !joined.fits_float64)
      refuse("the column at {} has both fractions and integers over 2^53", rows.where(0));
    rows = cast(rows, fractions ? DType::kFloat64 : DType::kInt64);
  }
  joined.rows = concatenate(std::move(filled));
  return joined;
}

Rows settle_dtype(const Cells& cells) {
  const bool narrow = cells.from_text && cells.rows.dtype == DType::kFloat64 && cells.fits_float32;
  return narrow ? cast(cells.rows, DType::kFloat32) : cells.rows;
}

}  // namespace graphfeed
