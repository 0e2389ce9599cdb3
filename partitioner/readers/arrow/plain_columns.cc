#include "graphfeed/partitioner/readers/arrow/plain_columns.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension/fixed_shape_tensor.h>

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/arrow_io.h"

namespace graphfeed {
namespace {

using Type = arrow::Type;

ArrowColumn spell_uuids(const arrow::FixedSizeBinaryArray& uuids, arrow::MemoryPool* pool) {
  arrow::StringBuilder texts(pool);
  for (const std::optional<std::string_view> bytes : uuids) {
    std::string text;
    for (size_t i = 0; bytes && i < bytes->size(); ++i) {
      if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
      const auto byte = static_cast<uint8_t>((*bytes)[i]);
      text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    }
    check(bytes ? texts.Append(text) : texts.AppendNull());
  }
  return checked(texts.Finish());
}

ArrowColumn from_decimals(const ArrowColumn& column, bool as_text, arrow::MemoryPool* pool) {
  const bool is_whole = static_cast<const arrow::DecimalType&>(*column->type()).scale() <= 0;
  const auto type = as_text ? arrow::utf8() : is_whole ? arrow::int64() : arrow::float64();
  if (ArrowColumn converted = try_cast(column, type, pool)) return converted;
  int64_t row = 0;
  while (row + 1 < column->length() && try_cast(column->Slice(row, 1), type, pool)) ++row;
  throw CellError(row, "the decimal is not a 64-bit integer; if it is an ID, give --ids string");
}

template <typename Strings>
std::vector<std::string_view> views_of(const arrow::Array& column) {
  const auto& strings = static_cast<const Strings&>(column);
  std::vector<std::string_view> views(strings.length());
  const bool has_nulls = strings.null_count() > 0;
  for (int64_t i = 0; i < strings.length(); ++i) {
    if (has_nulls && strings.IsNull(i)) continue;
    const std::string_view view = strings.GetView(i);
    views[i] = view.empty() ? "" : view;
  }
  return views;
}

[[noreturn]] void refuse_length(uint64_t row) {
  throw CellError(row, "its list differs in length from those before it");
}

template <typename Lists>
ArrowColumn items_of(const arrow::Array& column, std::vector<int64_t>& shape,
                     arrow::MemoryPool* pool) {
  const auto& lists = static_cast<const Lists&>(column);
  std::optional<int64_t> length;
  for (int64_t i = 0; i < lists.length(); ++i) {
    if (lists.IsNull(i)) continue;
    if (length && length != lists.value_length(i)) refuse_length(i / (lists.length() / shape[0]));
    length = lists.value_length(i);
  }
  shape.push_back(length.value_or(0));
  if (lists.null_count() == 0) return checked(lists.Flatten(pool));
  arrow::Int64Builder positions(pool);
  for (int64_t i = 0; i < lists.length(); ++i) {
    for (int64_t item = 0; item < *length; ++item)
      check(lists.IsNull(i) ? positions.AppendNull()
                            : positions.Append(lists.value_offset(i) + item));
  }
  return take(plain(lists.values(), false, pool), *checked(positions.Finish()), pool);
}

// Reads Spark's VectorUDT: a dense vector has only `values`, and a sparse one also has `size` and
// `indices`. Null if the struct is something else.
ArrowColumn items_of_spark_vectors(const arrow::StructArray& vectors, std::vector<int64_t>& shape,
                                   arrow::MemoryPool* pool) {
  const auto field = [&]<typename Array>(const char* name, const auto& type, Array*) {
    const ArrowColumn found = vectors.GetFieldByName(name);
    return std::static_pointer_cast<Array>(found ? try_cast(found, type, pool) : nullptr);
  };
  arrow::Int32Array* const as_integers = nullptr;
  arrow::ListArray* const as_lists = nullptr;
  const auto kinds = field("type", arrow::int32(), as_integers);
  const auto sizes = field("size", arrow::int32(), as_integers);
  const auto indices = field("indices", arrow::list(arrow::int32()), as_lists);
  const auto values = field("values", arrow::list(arrow::float64()), as_lists);
  if (!kinds || !sizes || !indices || !values || shape.size() > 1) return nullptr;
  const auto* const all_indices = indices->values()->data()->GetValues<int32_t>(1);
  const auto* const all_values = values->values()->data()->GetValues<double>(1);

  const auto is_dense = [&](int64_t row) { return kinds->Value(row) == 1; };
  const auto size_at = [&](int64_t row) {
    return is_dense(row) ? values->value_length(row) : std::max(sizes->Value(row), 0);
  };
  int64_t first = 0;
  while (vectors.IsNull(first)) ++first;
  const int64_t size = shape.emplace_back(size_at(first));
  arrow::DoubleBuilder items(pool);
  check(items.Reserve(vectors.length() * size));
  for (int64_t row = 0; row < vectors.length(); ++row) {
    check(vectors.IsNull(row) ? items.AppendNulls(size) : items.AppendEmptyValues(size));
    if (vectors.IsNull(row)) continue;
    if (size_at(row) != size) refuse_length(row);
    for (int64_t i = 0; i < values->value_length(row); ++i) {
      const int64_t at = is_dense(row) ? i
                         : i < indices->value_length(row)
                             ? all_indices[indices->value_offset(row) + i]
                             : -1;
      if (at < 0 || at >= size) throw CellError(row, "its sparse vector has an index out of range");
      items[row * size + at] = all_values[values->value_offset(row) + i];
    }
  }
  return checked(items.Finish());
}

ArrowColumn items_of_tensors(const arrow::ExtensionArray& tensors, std::vector<int64_t>& shape,
                             arrow::MemoryPool* pool) {
  const auto& type =
      static_cast<const arrow::extension::FixedShapeTensorType&>(*tensors.extension_type());
  if (!std::ranges::is_sorted(type.permutation()))
    throw CellError(0, "its tensors are not row-major; store them with no permutation");
  const ArrowColumn items = items_of<arrow::FixedSizeListArray>(*tensors.storage(), shape, pool);
  shape.pop_back();
  shape.insert(shape.end(), type.shape().begin(), type.shape().end());
  return items;
}

bool is_tensor(const arrow::DataType& type) {
  return type.id() == Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() ==
             "arrow.fixed_shape_tensor";
}

}  // namespace

ArrowColumn take(const ArrowColumn& values, const arrow::Array& positions,
                 arrow::MemoryPool* pool) {
  arrow::compute::ExecContext context(pool);
  return checked(arrow::compute::Take(*values, positions, arrow::compute::TakeOptions(), &context));
}

ArrowColumn try_cast(const ArrowColumn& column, const std::shared_ptr<arrow::DataType>& type,
                     arrow::MemoryPool* pool) {
  if (column->type()->Equals(type)) return column;
  arrow::compute::ExecContext context(pool);
  return arrow::compute::Cast(*column, type, arrow::compute::CastOptions::Safe(), &context)
      .ValueOr(nullptr);
}

ArrowColumn plain(ArrowColumn column, bool as_text, arrow::MemoryPool* pool) {
  if (column->type_id() == Type::DICTIONARY) {
    const auto& codes = static_cast<const arrow::DictionaryArray&>(*column);
    ArrowColumn values = codes.dictionary();
    if (arrow::is_binary_view_like(values->type_id()))
      values = try_cast(values, arrow::large_binary(), pool);
    column = take(values, *codes.indices(), pool);
  }
  if (column->type_id() == Type::EXTENSION && !is_tensor(*column->type()))
    column = static_cast<const arrow::ExtensionArray&>(*column).storage();
  if (arrow::is_decimal(column->type_id())) return from_decimals(column, as_text, pool);
  if (column->type_id() == Type::FIXED_SIZE_BINARY && column->type()->byte_width() == 16)
    return spell_uuids(static_cast<const arrow::FixedSizeBinaryArray&>(*column), pool);
  return column;
}

bool has_strings(const arrow::Array& column) {
  return arrow::is_base_binary_like(column.type_id()) ||
         arrow::is_binary_view_like(column.type_id());
}

std::vector<std::string_view> strings_in(const arrow::Array& column) {
  if (arrow::is_binary_like(column.type_id())) return views_of<arrow::BinaryArray>(column);
  if (arrow::is_large_binary_like(column.type_id()))
    return views_of<arrow::LargeBinaryArray>(column);
  return views_of<arrow::BinaryViewArray>(column);
}

ArrowColumn flatten(const ArrowColumn& column, std::vector<int64_t>& shape,
                    arrow::MemoryPool* pool) {
  if (!arrow::is_nested(column->type_id()) && !is_tensor(*column->type())) return column;
  if (column->null_count() == column->length()) {
    shape.resize(1);
    return std::make_shared<arrow::NullArray>(shape[0]);
  }
  const ArrowColumn items = [&] {
    switch (column->type_id()) {
      case Type::LIST:
        return items_of<arrow::ListArray>(*column, shape, pool);
      case Type::LARGE_LIST:
        return items_of<arrow::LargeListArray>(*column, shape, pool);
      case Type::FIXED_SIZE_LIST:
        return items_of<arrow::FixedSizeListArray>(*column, shape, pool);
      case Type::EXTENSION:
        return items_of_tensors(static_cast<const arrow::ExtensionArray&>(*column), shape, pool);
      case Type::STRUCT:
        return items_of_spark_vectors(static_cast<const arrow::StructArray&>(*column), shape, pool);
      default:
        return ArrowColumn();
    }
  }();
  return items ? flatten(plain(items, false, pool), shape, pool) : column;
}

}  // namespace graphfeed
