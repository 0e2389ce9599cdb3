#include "graphfeed/partitioner/readers.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/mapping.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/csv_reader.h"
#include "graphfeed/partitioner/npy_reader.h"

namespace graphfeed {
namespace {

std::string_view text_of(const Mapping& file) {
  return {reinterpret_cast<const char*>(file.data()), file.size()};
}

template <typename Reader>
auto read_named(const std::string& path, Reader reader) {
  const Mapping file = Mapping::of_file(path);
  return within(quote(path), [&] { return reader(file); });
}

Array row_of(const Array& pairs, uint64_t row) {
  return {pairs.dtype, {pairs.shape[1]}, pairs.data + row * pairs.bytes().size() / 2, pairs.owner};
}

Array column_of(const Array& pairs, uint64_t column) {
  const size_t width = size_of(pairs.dtype);
  std::vector<std::byte> values(pairs.rows() * width);
  for (uint64_t row = 0; row < pairs.rows(); ++row) {
    std::memcpy(&values[row * width], pairs.data + (2 * row + column) * width, width);
  }
  return make_array(pairs.dtype, std::move(values));
}

std::pair<Array, Array> edges_from_npy(const Array& pairs) {
  if (pairs.shape.size() != 2 || (pairs.shape[0] != 2 && pairs.shape[1] != 2)) {
    refuse("edges must have the shape (2, E) or (E, 2)");
  }
  if (pairs.shape[0] == pairs.shape[1]) {
    refuse("the shape (2, 2) could be rows or columns; give sources and destinations apart");
  }
  if (pairs.shape[0] == 2) return {row_of(pairs, 0), row_of(pairs, 1)};
  return {column_of(pairs, 0), column_of(pairs, 1)};
}

// Whether any word of a column's name, such as "dst_id", is one of `words`.
bool has_word(const std::string& name, const std::set<std::string>& words) {
  for (size_t start = 0; start < name.size();) {
    const size_t end = std::min(name.find_first_of("_-.: ", start), name.size());
    if (words.contains(name.substr(start, end - start))) return true;
    start = end + 1;
  }
  return false;
}

bool names_destination(const std::string& name) {
  return has_word(name, {"to"}) ||
         std::ranges::any_of(std::array{"dst", "dest", "target", "tonode"}, [&](const char* stem) {
           return name.starts_with(stem) || has_word(name, {stem});
         });
}

std::pair<Array, Array> edges_from_csv(const CsvTable& table) {
  if (table.values.shape[1] != 2) {
    refuse("edges must have two columns, source and destination, not {}", table.values.shape[1]);
  }
  const bool swapped = !table.header.empty() && names_destination(table.header[0]) &&
                       !names_destination(table.header[1]);
  return {column_of(table.values, swapped ? 1 : 0), column_of(table.values, swapped ? 0 : 1)};
}

Array array_from_csv(CsvTable table) {
  static const std::set<std::string> kIndexNames{"id",  "idx",    "index",  "nid",
                                                 "eid", "nodeid", "unnamed"};
  if (table.header.size() > 1 && (table.header[0].empty() || table.header[0] == "node" ||
                                  has_word(table.header[0], kIndexNames))) {
    refuse("the first column, {}, looks like an index; rows go by position, so remove it",
           quote(table.header[0]));
  }
  if (table.numbered_first_row && table.values.shape[1] > 2) {
    refuse("the first line counts 0, 1, 2 and could be a header or a row; name the columns");
  }
  if (table.values.shape[1] == 1) table.values.shape.pop_back();
  return table.values;
}

}  // namespace

FeatureInput read_feature(const std::string& name, const std::string& path) {
  return read_named(path, [&](const Mapping& file) -> FeatureInput {
    if (is_npy(file)) return {name, read_npy(file)};
    const CsvTable table = read_csv(text_of(file), CsvValues::kAny);
    return {name, array_from_csv(table), {}, {}, table.numbered_first_row};
  });
}

Rows read_array(const std::string& path) { return read_feature("", path).rows; }

std::pair<Array, Array> read_edges(const std::string& path) {
  return read_named(path, [](const Mapping& file) {
    return is_npy(file) ? edges_from_npy(read_npy(file))
                        : edges_from_csv(read_csv(text_of(file), CsvValues::kIntegers));
  });
}

}  // namespace graphfeed
