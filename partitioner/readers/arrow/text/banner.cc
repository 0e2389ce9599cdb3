#include "graphfeed/partitioner/readers/arrow/text/banner.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/text/fields.h"
#include "graphfeed/partitioner/readers/arrow/text/records.h"

namespace graphfeed {
namespace {

std::vector<std::string> words_of(std::string_view line) {
  Record record;
  if (!record.take(line, ' ')) return {};
  return {record.fields().begin(), record.fields().end()};
}

Banner read_matrix_market(const std::vector<std::string>& words, std::string_view text) {
  if (words.size() != 5 || words[1] != "matrix" || words[2] != "coordinate" ||
      words[3] == "complex" || (words[4] != "general" && words[4] != "symmetric")) {
    refuse(
        "line 1: only a coordinate matrix that is real, integer or pattern, and general or "
        "symmetric, is a graph");
  }
  Banner banner{
      "Matrix Market", {.symmetric = words[4] == "symmetric", .first_id = 1}, {"src", "dst"}, 1};
  banner.declared.is_triangle = banner.declared.symmetric;
  if (words[3] != "pattern") {
    banner.names.emplace_back("weight");
    banner.declared.weights = words[3] == "integer" ? DTypeKind::kSigned : DTypeKind::kFloat;
  }
  std::string_view line;
  for (; !text.empty() && (line.empty() || line.starts_with('%')); ++banner.lines)
    line = take_line(text);
  std::vector<int64_t> sizes;
  for (const std::string& word : words_of(line)) sizes.push_back(parse_integer(word).value_or(-1));
  if (sizes.size() != 3 || std::ranges::min(sizes) < 0)
    refuse("line {}: {} is not the numbers of rows, columns and entries", banner.lines,
           quote(line));
  if (banner.declared.symmetric && sizes[0] != sizes[1])
    refuse("line {}: a symmetric matrix must be square", banner.lines);
  banner.declared.sources = sizes[0];
  banner.declared.destinations = sizes[1];
  banner.declared.bipartite = sizes[0] != sizes[1];
  banner.rows = sizes[2];
  return banner;
}

}  // namespace

std::optional<Banner> read_banner(std::string_view text) {
  const std::vector<std::string> words = words_of(lower_case(take_line(text)));
  if (!words.empty() && words[0].ends_with("%matrixmarket")) return read_matrix_market(words, text);
  if (words.size() != 3 || words[0] != "%" ||
      (words[1] != "sym" && words[1] != "asym" && words[1] != "bip"))
    return std::nullopt;
  return Banner{"KONECT",
                {.symmetric = words[1] == "sym", .bipartite = words[1] == "bip"},
                {"src", "dst", "weight", "time"},
                1};
}

}  // namespace graphfeed
