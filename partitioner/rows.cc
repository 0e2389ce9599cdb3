#include "graphfeed/partitioner/rows.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

uint64_t rows_per_block(const Rows& rows) {
  return std::max<uint64_t>(kMiB / std::max<uint64_t>(rows.row_bytes(), 1), 1);
}

struct BFloat16 {
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
  explicit operator double() const { return static_cast<float>(*this); }
  uint16_t bits;
};

template <typename From, typename To>
void cast_values(const std::byte* in, uint64_t count, std::byte* out) {
  for (uint64_t i = 0; i < count; ++i) {
    From from;
    std::memcpy(&from, in + i * sizeof(From), sizeof(From));
    const auto to = static_cast<To>(from);  // NOLINT(*-signed-char-misuse)
    std::memcpy(out + i * sizeof(To), &to, sizeof(To));
  }
}

template <typename To>
auto* caster_from(DType dtype) {
  if constexpr (std::is_floating_point_v<To>) {
    if (dtype == DType::kFloat16) return cast_values<_Float16, To>;
    if (dtype == DType::kBFloat16) return cast_values<BFloat16, To>;
    if (dtype == DType::kFloat32) return cast_values<float, To>;
    if (dtype == DType::kFloat64) return cast_values<double, To>;
  }
  if (dtype == DType::kBool || dtype == DType::kUInt8) return cast_values<uint8_t, To>;
  if (dtype == DType::kUInt16) return cast_values<uint16_t, To>;
  if (dtype == DType::kUInt32) return cast_values<uint32_t, To>;
  if (dtype == DType::kUInt64) return cast_values<uint64_t, To>;
  if (dtype == DType::kInt8) return cast_values<int8_t, To>;
  if (dtype == DType::kInt16) return cast_values<int16_t, To>;
  if (dtype == DType::kInt32) return cast_values<int32_t, To>;
  if (dtype == DType::kInt64) return cast_values<int64_t, To>;
  refuse("{} values are not integers", name_of(dtype));
}

}  // namespace

Rows::Rows(Array array) : dtype(array.dtype), shape(array.shape) {
  reader = [array = std::move(array), bytes = row_bytes()](uint64_t first, uint64_t count,
                                                           std::byte* out) {
    std::memcpy(out, array.data + first * bytes, count * bytes);
  };
}

uint64_t Rows::row_bytes() const {
  uint64_t bytes = size_of(dtype);
  for (size_t axis = 1; axis < shape.size(); ++axis)
    bytes = saturating_multiply(bytes, shape[axis]);
  return bytes;
}

std::string Rows::where(uint64_t row) const {
  return locator ? locator(row) : std::format("row {}", row);
}

Rows located_in(Rows rows, const std::string& path) {
  rows.locator = [path](uint64_t row) { return std::format("row {} of {}", row, quote(path)); };
  return rows;
}

Rows counting_from(int64_t start, uint64_t count) {
  return {DType::kInt64,
          {static_cast<int64_t>(count)},
          [start](uint64_t first, uint64_t rows, std::byte* out) {
            auto* values = reinterpret_cast<uint64_t*>(out);
            std::iota(values, values + rows, start + first);
          }};
}

Rows slice(const Rows& rows, uint64_t first, uint64_t count) {
  Rows part(rows.dtype, rows.shape, [rows, first](uint64_t from, uint64_t length, std::byte* out) {
    rows.read(first + from, length, out);
  });
  part.shape.front() = static_cast<int64_t>(count);
  part.locator = [rows, first](uint64_t row) { return rows.where(first + row); };
  return part;
}

Rows concatenate(std::vector<Rows> parts) {
  if (parts.size() == 1) return parts.front();
  struct Joined {
    size_t part_at(uint64_t row) const {
      return std::ranges::upper_bound(starts, row) - starts.begin() - 1;
    }

    std::vector<Rows> parts;
    std::vector<uint64_t> starts{0};
  };
  const auto joined = std::make_shared<Joined>(std::move(parts));
  const Rows& model = joined->parts.front();
  for (const Rows& part : joined->parts) {
    if (part.dtype != model.dtype || part.row_shape() != model.row_shape())
      refuse("{} differs in dtype or shape from {}", part.where(0), model.where(0));
    joined->starts.push_back(joined->starts.back() + part.count());
  }
  Rows rows(model.dtype, model.shape, [joined](uint64_t first, uint64_t count, std::byte* out) {
    for (const uint64_t end = first + count; first < end;) {
      const size_t part = joined->part_at(first);
      const uint64_t taken = std::min(end, joined->starts[part + 1]) - first;
      joined->parts[part].read(first - joined->starts[part], taken, out);
      out += taken * joined->parts[part].row_bytes();
      first += taken;
    }
  });
  rows.shape.front() = static_cast<int64_t>(joined->starts.back());
  rows.locator = [joined](uint64_t row) {
    const size_t part = std::min(joined->part_at(row), joined->parts.size() - 1);
    return joined->parts[part].where(row - joined->starts[part]);
  };
  return rows;
}

Rows convert(const Rows& rows, DType dtype, const std::vector<int64_t>& row_shape,
             RowConversion conversion) {
  Rows converted(dtype, {static_cast<int64_t>(rows.count())}, {});
  converted.shape.insert(converted.shape.end(), row_shape.begin(), row_shape.end());
  converted.locator = rows.locator;
  converted.reader = [rows, conversion = std::move(conversion), bytes = converted.row_bytes()](
                         uint64_t first, uint64_t count, std::byte* out) {
    const uint64_t step = std::min(count, rows_per_block(rows));
    const auto in = std::make_unique_for_overwrite<std::byte[]>(step * rows.row_bytes());
    for (uint64_t done = 0; done < count; done += step) {
      const uint64_t taken = std::min(step, count - done);
      rows.read(first + done, taken, in.get());
      conversion(in.get(), first + done, taken, out + done * bytes);
    }
  };
  return converted;
}

Rows cast(const Rows& rows, DType dtype) {
  if (rows.dtype == dtype) return rows;
  auto* caster = dtype == DType::kInt64     ? caster_from<int64_t>(rows.dtype)
                 : dtype == DType::kFloat32 ? caster_from<float>(rows.dtype)
                                            : caster_from<double>(rows.dtype);
  const uint64_t width = rows.row_bytes() / size_of(rows.dtype);
  return convert(rows, dtype, rows.row_shape(),
                 [caster, width](const std::byte* in, uint64_t, uint64_t count, std::byte* out) {
                   caster(in, count * width, out);
                 });
}

Rows column_of(const Rows& rows, uint64_t column) {
  return convert(rows, rows.dtype, {},
                 [column, size = size_of(rows.dtype), stride = rows.row_bytes()](
                     const std::byte* in, uint64_t, uint64_t count, std::byte* out) {
                   for (uint64_t row = 0; row < count; ++row)
                     std::memcpy(out + row * size, in + row * stride + column * size, size);
                 });
}

Rows runs_of(const std::shared_ptr<const LargeVector<int64_t>>& offsets) {
  return {
      DType::kInt64, {offsets->back()}, [offsets](uint64_t first, uint64_t count, std::byte* out) {
        auto run = std::ranges::upper_bound(*offsets, static_cast<int64_t>(first));
        for (uint64_t i = 0; i < count; ++i) {
          while (std::cmp_greater_equal(first + i, *run)) ++run;
          reinterpret_cast<int64_t*>(out)[i] = run - offsets->begin() - 1;
        }
      }};
}

void for_each_block(const Rows& rows,
                    const std::function<void(uint64_t first, const Array& block)>& visit) {
  const uint64_t step = std::min(rows.count(), rows_per_block(rows));
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(step * rows.row_bytes());
  Array block{rows.dtype, rows.shape, buffer.get()};
  for (uint64_t first = 0; first < rows.count(); first += step) {
    block.shape.front() = static_cast<int64_t>(std::min(step, rows.count() - first));
    rows.read(first, block.rows(), buffer.get());
    visit(first, block);
  }
}

}  // namespace graphfeed
