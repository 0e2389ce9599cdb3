#include "graphfeed/partitioner/readers/text_layout.h"

#include <algorithm>
#include <map>
#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/table_head.h"

namespace graphfeed {
namespace {

// Fewer distinct integers than this could well be values.
constexpr size_t kFewestToLookLikeIds = 8;

// `part` lies within `sample`.
uint64_t line_at(std::string_view sample, std::string_view part) {
  return 1 + std::count(sample.begin(), part.begin(), '\n');
}

std::string name_of_separator(char separator) {
  static const std::map<char, const char*> kNames{
      {',', "commas"}, {'\t', "tabs"}, {';', "semicolons"}, {' ', "spaces"}};
  return kNames.contains(separator) ? kNames.at(separator) : quote({&separator, 1});
}

std::vector<TableColumn> infer_columns(std::span<const SampleRow> rows, size_t width) {
  std::vector<TableColumn> columns(width);
  for (size_t column = 0; column < width; ++column) {
    int64_t lead_of_words = 0;
    std::set<std::string_view> integers;
    for (const SampleRow& row : rows) {
      if (column >= row.fields.size()) continue;
      const FieldKind kind = kind_of_field(row.fields[column]);
      if (kind != FieldKind::kMissing) lead_of_words += kind == FieldKind::kWord ? 1 : -1;
      if (kind == FieldKind::kInteger && column == 0) integers.insert(row.fields[column]);
    }
    columns[column].has_values = !rows.empty();
    columns[column].is_text = lead_of_words > 0;
    columns[column].has_distinct_integers =
        integers.size() == rows.size() && rows.size() >= kFewestToLookLikeIds;
  }
  return columns;
}

// Leading zeros may be rare, so this looks at all of the sample, though only at lines that could
// have one.
void find_leading_zeros(std::string_view text, const Dialect& dialect,
                        std::vector<TableColumn>& columns) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  Record record(dialect);
  for (size_t at = text.find('0'); at < text.size() - 1; at = text.find('0', at + 1)) {
    if (!is_digit(text[at + 1]) || (at > 0 && (is_digit(text[at - 1]) || text[at - 1] == '.')))
      continue;
    std::string_view rest = text.substr(text.rfind('\n', at) + 1);
    std::string_view line = rest.substr(0, rest.find('\n'));
    at = line.data() + line.size() - text.data();
    if (dialect.starts_comment(trim(line)) || !record.take(line, dialect.separator)) continue;
    for (size_t column = 0; column < std::min(columns.size(), record.fields().size()); ++column)
      columns[column].has_leading_zeros |=
          kind_of_field(record.fields()[column]) == FieldKind::kZeroPadded;
  }
}

char infer_decimal(std::span<const SampleRow> rows, std::string_view sample) {
  const SampleRow* doubtful = nullptr;
  std::string_view example;
  for (const SampleRow& row : rows) {
    for (const std::string& field : row.fields) {
      const size_t comma = field.find(',');
      if (comma == field.npos || !parse_float(field, ',')) continue;
      if (field.size() - comma != 4 || field.starts_with("0,") || field.starts_with("-0,"))
        return ',';
      if (doubtful) continue;
      doubtful = &row;
      example = field;
    }
  }
  if (!doubtful) return '.';
  refuse(
      "line {}: the comma in {} could mark decimals or thousands; give --decimal FILE=, or save "
      "numbers "
      "without thousands",
      line_at(sample, doubtful->line), quote(example));
}

std::string describe(const TextLayout& layout, const TableHead& head,
                     std::span<const SampleRow> rows, std::string_view sample) {
  const Dialect& dialect = layout.dialect;
  std::string form = dialect.width == 1 ? "one column"
                                        : std::format("{} columns between {}", dialect.width,
                                                      name_of_separator(dialect.separator));
  if (dialect.decimal == ',') form += ", decimal commas";
  for (const SampleRow& title : rows.first(head.titles))
    form += std::format(", the title {} on line {}", quote(trim(title.line)),
                        line_at(sample, title.line));
  if (head.header)
    return form + std::format(", a header on line {}", line_at(sample, rows[head.titles].line));
  return form + (layout.columns.front().name.empty() ? ", no header" : ", a header in a comment");
}

}  // namespace

TextLayout infer_layout(std::string_view sample, Purpose purpose, const ReadingOptions& options,
                        const InputTable* first) {
  TextLayout layout;
  Dialect& dialect = layout.dialect;
  std::string_view text = sample;
  for (uint64_t line = 0; line < options.skip_rows.value_or(0); ++line) {
    if (text.empty()) refuse("it has only {} lines at its start to skip", line);
    take_line(text);
  }
  if (options.comment)
    dialect.comment_marks.assign(options.comment->empty() ? 0 : 1, *options.comment);
  dialect.comments_were_given = options.comment.has_value();
  dialect.quotes = options.quotes;
  dialect.decimal = options.decimal.value_or('.');
  dialect.separator =
      options.separator ? *options.separator : infer_separator(text, dialect, purpose);
  const std::vector<SampleRow> rows = sample_rows(text, dialect);
  if (rows.empty()) {
    if (sample.size() >= kMiB / 4) refuse("it starts with no rows, only comments and blank lines");
    return layout;
  }
  dialect.width = infer_width(rows);

  const TableHead head = infer_head(rows, dialect.width, options, first);
  const SampleRow& top = rows[head.titles];
  if (head.in_doubt) {
    refuse("line {}: {} could be a header or a row; give --header FILE=yes or --header FILE=no",
           line_at(sample, top.line), quote(trim(top.line)));
  }
  const auto body = std::span(rows).subspan(head.titles + (head.header ? 1 : 0));
  layout.columns = infer_columns(body, dialect.width);
  dialect.decimal = options.decimal ? *options.decimal : infer_decimal(body, sample);
  dialect.starts_with_text = layout.columns.front().is_text;
  dialect.header = head.header.value_or(dialect.header);
  layout.numbered_first_row = !options.header && !head.header && counts_from_zero(top.fields);

  const auto names = head.header               ? head.header
                     : options.header == false ? std::nullopt
                                               : header_in(top.comment_above, dialect);
  for (size_t i = 0; names && i < dialect.width; ++i) layout.columns[i].name = (*names)[i];
  for (size_t i = 0; i < dialect.width; ++i) {
    const auto is_empty = [&](const SampleRow& row) {
      return i >= row.fields.size() || row.fields[i].empty();
    };
    layout.columns[i].is_spacer = std::ranges::all_of(body, is_empty) && body.size() > 1 &&
                                  (layout.columns[i].name.empty() || dialect.width > 2);
    if (layout.columns[i].is_spacer) dialect.spacers.push_back(i);
  }
  // With no header, leading comments are left to the reader, which knows a doubtful one.
  const char* start = head.header                ? top.line.data() + top.line.size()
                      : names || head.titles > 0 ? top.line.data()
                                                 : text.data();
  layout.bytes_before_rows = start - sample.data();
  layout.lines_before_rows = line_at(sample, sample.substr(layout.bytes_before_rows)) - 1;
  if (!body.empty())
    find_leading_zeros(sample.substr(layout.bytes_before_rows), dialect, layout.columns);
  layout.form = describe(layout, head, rows, sample);
  return layout;
}

}  // namespace graphfeed
