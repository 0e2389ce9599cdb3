#include "graphfeed/partitioner/npy_reader.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// The text after a key of the header's Python dictionary.
std::string_view value_of(std::string_view header, const std::string& key) {
  const size_t colon = header.find(':', header.find("'" + key + "'"));
  if (colon == header.npos) refuse("the .npy header has no {}", key);
  return trim(header.substr(colon + 1));
}

// `description` is like <f4: byte order, kind and size.
DType parse_dtype(std::string_view description) {
  constexpr std::string_view kKinds = "biuf";  // In the order of DTypeKind.
  if (description.size() == 3 && kKinds.find(description[1]) != kKinds.npos) {
    const auto kind = static_cast<DTypeKind>(kKinds.find(description[1]));
    if (const auto dtype = find_dtype(kind, description[2] - '0')) return *dtype;
  }
  refuse("the dtype {} is not supported (valid: bool, integers, float16, float32, float64)",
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

Array normalized_copy(const Array& stored, bool big_endian, bool column_major) {
  const size_t width = size_of(stored.dtype);
  std::vector<std::byte> bytes(stored.bytes().size());
  for (uint64_t element = 0, count = stored.size(); element < count; ++element) {
    uint64_t source = column_major ? 0 : element;
    for (uint64_t rest = element, axis = stored.shape.size(); column_major && axis-- > 0;) {
      source = source * stored.shape[axis] + rest % stored.shape[axis];
      rest /= stored.shape[axis];
    }
    std::byte* value = &bytes[element * width];
    std::memcpy(value, stored.data + source * width, width);
    if (big_endian) std::reverse(value, value + width);
  }
  return make_array(stored.dtype, std::move(bytes), stored.shape);
}

}  // namespace

bool is_npy(const Mapping& file) {
  return file.size() >= kMagic.size() &&
         std::memcmp(file.data(), kMagic.data(), kMagic.size()) == 0;
}

Array read_npy(const Mapping& file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  constexpr size_t kLengthAt = 8;
  if (text.size() < kLengthAt + sizeof(uint32_t)) refuse("the .npy header is cut short");
  const size_t length_bytes = text[kMagic.size()] == 1 ? 2 : 4;
  uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, &text[kLengthAt], length_bytes);
  const uint64_t data_offset = kLengthAt + length_bytes + header_bytes;
  if (text.size() < data_offset) refuse("the .npy header is cut short");
  const std::string_view header = text.substr(kLengthAt + length_bytes, header_bytes);

  std::string_view description = value_of(header, "descr");
  if (description.starts_with('\''))
    description = description.substr(1, description.find('\'', 1) - 1);
  Array array{parse_dtype(description), parse_shape(value_of(header, "shape")),
              file.data() + data_offset, file.owner()};
  if (array.shape.empty()) refuse("it holds a single number, not an array");

  uint64_t expected = size_of(array.dtype);
  for (const int64_t extent : array.shape) expected = saturating_multiply(expected, extent);
  if (text.size() - data_offset != expected) {
    refuse("it has {} bytes of data, and its header calls for {}", text.size() - data_offset,
           expected);
  }
  const bool big_endian = description.starts_with('>');
  const bool column_major = value_of(header, "fortran_order").starts_with("True");
  if (!big_endian && !column_major && data_offset % size_of(array.dtype) == 0) return array;
  return normalized_copy(array, big_endian, column_major);
}

}  // namespace graphfeed
