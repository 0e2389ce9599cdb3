#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graphfeed/common/array.h"
#include "graphfeed/partitioner/large_vector.h"

namespace graphfeed {

// An array that may be larger than memory, and so is read a range of rows at a time. Copies share
// their source. The functions below that return Rows are lazy: they read only when the result does.
struct Rows {
  using Reader = std::function<void(uint64_t first, uint64_t count, std::byte* out)>;

  Rows() = default;
  Rows(Array array);  // NOLINT(*-explicit-constructor)
  Rows(DType dtype, std::vector<int64_t> shape, Reader reader)
      : dtype(dtype), shape(std::move(shape)), reader(std::move(reader)) {}

  uint64_t count() const { return shape.empty() ? 0 : shape.front(); }
  uint64_t row_bytes() const;
  std::vector<int64_t> row_shape() const { return {shape.begin() + 1, shape.end()}; }

  void read(uint64_t first, uint64_t rows, void* out) const {
    if (rows > 0 && row_bytes() > 0) reader(first, rows, static_cast<std::byte*>(out));
  }

  // Locates a row for messages: `line 7 of "edges.csv"`, or `row 5`.
  std::string where(uint64_t row) const;

  DType dtype = DType::kInt64;
  std::vector<int64_t> shape{0};
  Reader reader;
  std::function<std::string(uint64_t row)> locator;  // May be empty.
};

// Makes where() name the file.
Rows located_in(Rows rows, const std::string& path);

// The int64 values `start`, `start` + 1, and so on.
Rows counting_from(int64_t start, uint64_t count);

Rows slice(const Rows& rows, uint64_t first, uint64_t count);

// Needs at least one part. Throws unless all parts have the same dtype and row shape.
Rows concatenate(std::vector<Rows> parts);

// Converts `count` input rows, of which the first is row `first`, into as many output rows.
using RowConversion =
    std::function<void(const std::byte* in, uint64_t first, uint64_t count, std::byte* out)>;
Rows convert(const Rows& rows, DType dtype, const std::vector<int64_t>& row_shape,
             RowConversion conversion);

// Takes int64 rows, and gives function(value) for each.
template <typename Function>
Rows map_integers(const Rows& rows, const Function& function) {
  return convert(rows, DType::kInt64, {},
                 [function](const std::byte* in, uint64_t, uint64_t count, std::byte* out) {
                   for (uint64_t i = 0; i < count; ++i)
                     reinterpret_cast<int64_t*>(out)[i] =
                         static_cast<int64_t>(function(reinterpret_cast<const int64_t*>(in)[i]));
                 });
}

// Casts to int64, float32 or float64, as static_cast would. Throws for floats to integers.
Rows cast(const Rows& rows, DType dtype);

// One column of rows that have one dimension.
Rows column_of(const Rows& rows, uint64_t column);

// For each item, the number of the run that it is in, as int64. `offsets` has the runs' starts,
// from 0, and then the number of items.
Rows runs_of(const std::shared_ptr<const LargeVector<int64_t>>& offsets);

// Calls `visit` with each run of about a megabyte, in order.
void for_each_block(const Rows& rows,
                    const std::function<void(uint64_t first, const Array& block)>& visit);

}  // namespace graphfeed
