#include "graphfeed/partitioner/readers/arrow/numbers.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>

#include <cmath>
#include <cstring>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/arrow_io.h"
#include "graphfeed/partitioner/readers/arrow/plain_columns.h"
#include "graphfeed/partitioner/readers/arrow/text/fields.h"

namespace graphfeed {
namespace {

using Type = arrow::Type;

std::optional<TimeUnit> unit_of(const arrow::DataType& type) {
  const auto from = [](arrow::TimeUnit::type unit) {
    return static_cast<TimeUnit>(static_cast<int>(TimeUnit::kSecond) + unit);
  };
  switch (type.id()) {
    case Type::DATE32:
      return TimeUnit::kDay;
    case Type::DATE64:
      return TimeUnit::kMillisecond;
    case Type::TIMESTAMP:
      return from(static_cast<const arrow::TimestampType&>(type).unit());
    case Type::DURATION:
      return from(static_cast<const arrow::DurationType&>(type).unit());
    case Type::TIME32:
    case Type::TIME64:
      return from(static_cast<const arrow::TimeType&>(type).unit());
    default:
      return std::nullopt;
  }
}

// The values at null positions are arbitrary.
Array array_of(ArrowColumn items, std::vector<int64_t> shape, arrow::MemoryPool* pool) {
  const Type::type id = items->type_id();
  if (id == Type::BOOL) items = try_cast(items, arrow::uint8(), pool);
  const DTypeKind kind = id == Type::BOOL                 ? DTypeKind::kBool
                         : arrow::is_floating(id)         ? DTypeKind::kFloat
                         : arrow::is_unsigned_integer(id) ? DTypeKind::kUnsigned
                                                          : DTypeKind::kSigned;
  const int size = items->type()->byte_width();
  return {*find_dtype(kind, size), std::move(shape),
          items->data()->GetValues<std::byte>(1, items->offset() * size), items};
}

bool is_nan(const Array& values, int64_t i) {
  if (values.dtype == DType::kFloat64) return std::isnan(values.values<double>()[i]);
  if (values.dtype == DType::kFloat32) return std::isnan(values.values<float>()[i]);
  return values.dtype == DType::kFloat16 && (values.values<uint16_t>()[i] & 0x7fff) > 0x7c00;
}

// `filler` is one value of the items' type.
Array filled(const ArrowColumn& items, const std::vector<int64_t>& shape, const ArrowColumn& filler,
             arrow::MemoryPool* pool) {
  const Array values = array_of(items, shape, pool);
  const Array one = array_of(filler, {1}, pool);
  const size_t size = size_of(values.dtype);
  std::vector<std::byte> bytes(values.bytes().begin(), values.bytes().end());
  const Array flat{values.dtype, {items->length()}, values.data};
  for (int64_t i = 0; i < items->length(); ++i) {
    if (items->IsNull(i) || is_nan(flat, i)) std::memcpy(&bytes[i * size], one.data, size);
  }
  return make_array(values.dtype, std::move(bytes), shape);
}

// Returns the fill in the items' type. If the fill has a fraction, integer items become floats.
ArrowColumn match_fill(const std::string& fill, ArrowColumn& items, arrow::MemoryPool* pool) {
  const auto refuse_fill = [&] {
    return CellError(0, std::format("{} cannot fill a column of the type {}", quote(fill),
                                    items->type()->ToString()));
  };
  ArrowColumn filler;
  try {
    filler = parse_values(std::array<std::string_view, 1>{fill}, {}, pool);
  } catch (const CellError&) {
    throw refuse_fill();
  }
  if (filler->null_count() > 0 || arrow::is_nested(filler->type_id())) throw refuse_fill();
  if (items->type_id() == Type::NA)
    items = checked(arrow::MakeArrayOfNull(filler->type(), items->length(), pool));
  if (unit_of(*filler->type()) && !unit_of(*items->type())) throw refuse_fill();
  if (items->type_id() == Type::BOOL && filler->type_id() != Type::BOOL && fill != "0" &&
      fill != "1")
    throw refuse_fill();
  if (ArrowColumn same = try_cast(filler, items->type(), pool)) return same;
  const ArrowColumn floats = try_cast(items, arrow::float64(), pool);
  if (!arrow::is_integer(items->type_id()) || filler->type_id() != Type::DOUBLE || !floats)
    throw refuse_fill();
  items = floats;
  return filler;
}

}  // namespace

ArrowColumn without_marks(const ArrowColumn& column, const std::vector<std::string>& marks,
                          arrow::MemoryPool* pool) {
  if (marks.empty() || !arrow::is_numeric(column->type_id())) return column;
  const Array values = array_of(column, {column->length()}, pool);
  const size_t size = size_of(values.dtype);
  std::vector<std::string> patterns;
  for (const std::string& mark : marks) {
    const ArrowColumn same =
        parse_float(mark, '.')
            ? try_cast(parse_values(std::array<std::string_view, 1>{mark}, {}, pool),
                       column->type(), pool)
            : nullptr;
    if (same)
      patterns.emplace_back(reinterpret_cast<const char*>(array_of(same, {1}, pool).data), size);
  }
  arrow::Int64Builder positions(pool);
  for (int64_t i = 0; i < column->length(); ++i) {
    const std::string_view bytes(reinterpret_cast<const char*>(values.data) + i * size, size);
    check(std::ranges::count(patterns, bytes) > 0 ? positions.AppendNull() : positions.Append(i));
  }
  return take(column, *checked(positions.Finish()), pool);
}

Numbers numbers_in(const ArrowColumn& column, const std::optional<std::string>& fill,
                   arrow::MemoryPool* pool) {
  std::vector<int64_t> shape{column->length()};
  ArrowColumn items = flatten(column, shape, pool);
  const Type::type id = items->type_id();
  if (!arrow::is_numeric(id) && id != Type::BOOL && id != Type::NA && !unit_of(*items->type())) {
    throw CellError(0, std::format("the type {} is not supported; to leave the column out, choose "
                                   "the others with --features or features=",
                                   quote(column->type()->ToString())));
  }
  if (fill) {
    const ArrowColumn filler = match_fill(*fill, items, pool);
    return {filled(items, shape, filler, pool),
            {.unit = unit_of(*items->type()), .is_filled = id == Type::NA}};
  }
  Numbers numbers{.about = {.unit = unit_of(*items->type())}};
  numbers.about.missing = items->null_count();
  if (items->null_count() == 0 && id != Type::NA) {
    numbers.values = array_of(items, shape, pool);
    return numbers;
  }
  if (!arrow::is_floating(id)) {
    int64_t first = 0;
    while (first + 1 < items->length() && items->IsValid(first)) ++first;
    numbers.first_missing = first / std::max<int64_t>(items->length() / shape[0], 1);
    numbers.about.is_blank = id == Type::NA;
    items = numbers.about.unit ? nullptr : try_cast(items, arrow::float64(), pool);
    if (!items) throw CellError(*numbers.first_missing, kMissingValue);
  }
  numbers.values = filled(items, shape, match_fill("nan", items, pool), pool);
  return numbers;
}

}  // namespace graphfeed
