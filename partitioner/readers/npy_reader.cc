#include "graphfeed/partitioner/readers/npy_reader.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/npy_format.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

using npy::kKindLetters, npy::kLengthAt, npy::kMagic;

// The text after a key of the header's Python dictionary.
std::string_view value_of(std::string_view header, const std::string& key) {
  const size_t colon = header.find(':', header.find("'" + key + "'"));
  if (colon == header.npos) refuse("the .npy header has no {}", key);
  return trim(header.substr(colon + 1));
}

// `description` is like <M8[ns].
std::optional<TimeUnit> parse_time_unit(std::string_view description) {
  if (description.size() < 6 || lower_case(description.substr(1, 3)) != "m8[") return std::nullopt;
  return find_time_unit(description.substr(4, description.size() - 5));
}

// `description` is like <f4: byte order, kind and size.
DType parse_dtype(std::string_view description) {
  if (parse_time_unit(description)) return DType::kInt64;
  if (description.size() == 3 && kKindLetters.find(description[1]) != kKindLetters.npos) {
    const auto kind = static_cast<DTypeKind>(kKindLetters.find(description[1]));
    if (const auto dtype = find_dtype(kind, description[2] - '0')) return *dtype;
  }
  refuse(
      "the dtype {} is not supported (valid: bool, integers, float16, float32, float64, "
      "times in D, s, ms, us or ns)",
      quote(description));
}

std::vector<int64_t> parse_shape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == text.npos) refuse("the .npy shape is damaged");
  std::vector<int64_t> shape;
  for (text = trim(text.substr(1, text.find(')') - 1)); !text.empty();) {
    const std::string_view field = trim(text.substr(0, text.find(',')));
    const auto [end, error] = std::from_chars(field.begin(), field.end(), shape.emplace_back());
    if (error != std::errc() || end != field.end() || shape.back() < 0) {
      refuse("the .npy shape is damaged");
    }
    text = text.find(',') == text.npos ? "" : trim(text.substr(text.find(',') + 1));
  }
  return shape;
}

// An array's values as they lie in the file.
struct Stored {
  Rows values;
  std::vector<int64_t> shape;
  bool column_major;
  std::optional<TimeUnit> unit;
};

Rows byte_swapped(const Rows& values) {
  return convert(values, values.dtype, {},
                 [size = size_of(values.dtype)](const std::byte* in, uint64_t, uint64_t count,
                                                std::byte* out) {
                   for (uint64_t at = 0; at < count * size; at += size)
                     std::reverse_copy(in + at, in + at + size, out + at);
                 });
}

Stored open_array(const std::shared_ptr<const DiskFile>& file) {
  const std::string start = file->read_text(0, kLengthAt + sizeof(uint32_t));
  if (!start.starts_with(kMagic)) refuse("it is not a .npy array");
  if (start.size() < kLengthAt + sizeof(uint32_t)) refuse("the .npy header is cut short");
  const size_t length_bytes = start[kMagic.size()] == 1 ? 2 : 4;
  uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, &start[kLengthAt], length_bytes);
  const uint64_t data_offset = kLengthAt + length_bytes + header_bytes;
  if (file->size() < data_offset) refuse("the .npy header is cut short");
  const std::string header =
      file->read_text(kLengthAt + length_bytes, std::min<uint64_t>(header_bytes, kMiB));

  std::string_view description = value_of(header, "descr");
  if (description.starts_with('\''))
    description = description.substr(1, description.find('\'', 1) - 1);
  const DType dtype = parse_dtype(description);
  const std::vector<int64_t> shape = parse_shape(value_of(header, "shape"));
  if (shape.empty()) refuse("it holds a single number, not an array");

  uint64_t expected = size_of(dtype);
  for (const int64_t extent : shape) expected = saturating_multiply(expected, extent);
  if (file->size() - data_offset != expected) {
    refuse("it has {} bytes of data, and its header calls for {}", file->size() - data_offset,
           expected);
  }
  const Rows values =
      rows_in(file, data_offset, dtype, {static_cast<int64_t>(expected / size_of(dtype))});
  return {description.starts_with('>') ? byte_swapped(values) : values, shape,
          value_of(header, "fortran_order").starts_with("True"), parse_time_unit(description)};
}

Rows in_rows(const Rows& values, const std::vector<int64_t>& shape) {
  Rows rows(values.dtype, shape, {});
  rows.reader = [values, width = rows.row_bytes() / size_of(values.dtype)](
                    uint64_t first, uint64_t count, std::byte* out) {
    values.read(first * width, count * width, out);
  };
  return rows;
}

// In a column-major file, each column is a separate run.
Rows in_columns(const Rows& values, const std::vector<int64_t>& shape) {
  return {values.dtype, shape, [values, shape](uint64_t first, uint64_t count, std::byte* out) {
            const size_t size = size_of(values.dtype);
            const uint64_t width = values.count() / shape.front();
            std::vector<std::byte> run(count * size);
            for (uint64_t place = 0; place < width; ++place) {
              uint64_t stored = 0;
              for (uint64_t rest = place, axis = shape.size(); --axis > 0; rest /= shape[axis])
                stored = stored * shape[axis] + rest % shape[axis];
              values.read(stored * shape.front() + first, count, run.data());
              for (uint64_t row = 0; row < count; ++row)
                std::memcpy(out + (row * width + place) * size, &run[row * size], size);
            }
          }};
}

}  // namespace

std::optional<TimeUnit> npy_time_unit(const std::shared_ptr<const DiskFile>& file) {
  return open_array(file).unit;
}

Rows read_npy(const std::shared_ptr<const DiskFile>& file) {
  const auto [values, shape, column_major, unit] = open_array(file);
  return column_major ? in_columns(values, shape) : in_rows(values, shape);
}

std::pair<Rows, Rows> read_npy_pairs(const std::shared_ptr<const DiskFile>& file) {
  const auto [values, shape, column_major, unit] = open_array(file);
  if (shape.size() != 2 || (shape[0] != 2 && shape[1] != 2))
    refuse("edges must have the shape (2, E) or (E, 2)");
  if (shape[0] == shape[1])
    refuse("the shape (2, 2) could be rows or columns; give sources and destinations apart");
  const uint64_t count = values.count() / 2;
  if ((shape[0] == 2) != column_major)
    return {slice(values, 0, count), slice(values, count, count)};
  const Rows pairs = in_rows(values, {static_cast<int64_t>(count), 2});
  return {column_of(pairs, 0), column_of(pairs, 1)};
}

}  // namespace graphfeed
