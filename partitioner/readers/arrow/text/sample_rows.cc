#include "graphfeed/partitioner/readers/arrow/text/sample_rows.h"

#include <algorithm>
#include <map>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

constexpr size_t kMostRows = 300;
// These two keep the sample within Workspace::kOverhead.
constexpr size_t kMostColumns = 65536;
constexpr size_t kMostFields = 4 * kMostColumns;

bool is_numeric(FieldKind kind) {
  return kind == FieldKind::kInteger || kind == FieldKind::kZeroPadded ||
         kind == FieldKind::kNumber;
}

// If the last row starts with a number, only such rows count, since titles could outnumber the rows
// of a short file.
size_t commonest_width(const std::vector<SampleRow>& rows) {
  const auto starts_numeric = [](const SampleRow& row) {
    return is_numeric(kind_of_field(row.fields[0]));
  };
  const bool numbers_decide = !rows.empty() && starts_numeric(rows.back());
  std::map<size_t, size_t> counts;
  size_t commonest = 0;
  for (const SampleRow& row : rows) {
    if (numbers_decide && !starts_numeric(row)) continue;
    const size_t count = ++counts[row.fields.size()];
    if (count > counts[commonest]) commonest = row.fields.size();
  }
  return commonest;
}

}  // namespace

std::vector<SampleRow> sample_rows(std::string_view text, const Dialect& dialect) {
  std::vector<SampleRow> rows;
  std::string_view comment;
  Record record(dialect);
  for (size_t fields = 0; !text.empty() && rows.size() < kMostRows && fields < kMostFields;) {
    std::string_view from = text;
    const auto start = text.begin();
    const std::string_view line = take_line(text);
    if (dialect.starts_comment(line)) {
      comment = trim(line.substr(std::min(line.find_first_not_of(line.front()), line.size())));
      continue;
    }
    if (!record.take(from, dialect.separator)) {
      rows.push_back({{start, text.begin()}, {}, {std::string(line)}, 1});
      continue;
    }
    text = from;
    if (record.filled_width() == 0) continue;
    fields += record.fields().size();
    if (record.fields().size() > kMostColumns)
      refuse("a line has over {} columns; save such a table as .npy", kMostColumns);
    rows.push_back({{start, text.begin()},
                    std::exchange(comment, {}),
                    {record.fields().begin(), record.fields().end()},
                    record.filled_width()});
  }
  return rows;
}

char infer_separator(std::string_view text, Dialect dialect, Purpose purpose) {
  char best = '\t';
  std::pair<size_t, size_t> best_score;
  // On a tie the earlier wins: a tab is less likely to be part of a field than a space is.
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    if (separator == dialect.decimal && text.find('"') == text.npos) continue;
    // Blanks within quotes, as in a vector over several lines, separate nothing.
    if (separator == ' ' && best_score.second > 0 &&
        text.find(std::string{best, '"', '['}) != text.npos)
      continue;
    dialect.separator = separator;
    const std::vector<SampleRow> rows = sample_rows(text, dialect);
    const size_t width = commonest_width(rows);
    if (width < 2) continue;
    size_t alike = 0;
    size_t all_numbers = 0;
    size_t some_numbers = 0;
    for (const SampleRow& row : rows) {
      if (row.fields.size() != width) continue;
      const auto numbers = std::ranges::count_if(row.fields, is_numeric, kind_of_field);
      ++alike;
      all_numbers += std::cmp_equal(numbers, row.filled_width);
      some_numbers += numbers > 0;
    }
    // In a list of names, "New York" is one field.
    if (purpose != Purpose::kEdges && separator == ' ' && 2 * some_numbers < alike) continue;
    if (std::pair(all_numbers, alike) <= best_score ||
        (all_numbers > 0 && 2 * alike < best_score.second))
      continue;
    best_score = {all_numbers, alike};
    best = separator;
  }
  return best;
}

size_t infer_width(const std::vector<SampleRow>& rows) {
  const size_t commonest = commonest_width(rows);
  size_t width = 0;
  for (const SampleRow& row : rows) {
    if (row.fields.size() == commonest) width = std::max(width, row.filled_width);
  }
  return width;
}

}  // namespace graphfeed
