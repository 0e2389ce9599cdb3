#include "graphfeed/partitioner/readers/arrow/text/text_layout.h"

#include <algorithm>
#include <map>
#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/text/table_head.h"

namespace graphfeed {
namespace {

// Fewer distinct integers than this could well be values.
constexpr size_t kFewestToLookLikeIds = 8;

// `part` lies within `sample`.
uint64_t line_at(std::string_view sample, std::string_view part) {
  return 1 + count_lines({sample.begin(), part.begin()});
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
std::vector<std::string> find_signs_of_strings(std::string_view text,
                                               std::span<const SampleRow> rows,
                                               const TextLayout& layout) {
  const Dialect& dialect = layout.dialect;
  std::vector<std::string> signs(dialect.width);
  for (const SampleRow& row : rows) {
    for (size_t column = 0; column < std::min(signs.size(), row.fields.size()); ++column) {
      if (is_hash_text(row.fields[column])) signs[column] = kSignOfHashes;
    }
  }
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  Record record(dialect);
  for (size_t at = text.find('0'); at != text.npos && at + 1 < text.size();
       at = text.find('0', at + 1)) {
    if (!is_digit(text[at + 1]) || (at > 0 && (is_digit(text[at - 1]) || text[at - 1] == '.')))
      continue;
    std::string_view rest = text.substr(text.find_last_of("\r\n", at) + 1);
    std::string_view line = take_line(rest);
    at = text.size() - rest.size() - 1;
    if (dialect.starts_comment(line) || !record.take(line, dialect.separator)) continue;
    for (size_t column = 0; column < std::min(signs.size(), record.fields().size()); ++column) {
      if (kind_of_field(record.fields()[column]) == FieldKind::kZeroPadded)
        signs[column] = "leading zeros";
    }
  }
  for (size_t column = 0; column < signs.size(); ++column) {
    if (layout.columns[column].is_text) signs[column] = "text";
  }
  return signs;
}

// Between commas, "1,5" in quotes may also be a vector, unless its column has other lengths.
bool has_decimal_commas(std::span<const SampleRow> rows, const Dialect& dialect,
                        std::string_view sample) {
  const SampleRow* doubtful = nullptr;
  std::string_view example;
  const auto has_lone_number = [&](size_t column) {
    return std::ranges::any_of(rows, [&](const SampleRow& row) {
      return column < row.fields.size() && parse_integer(row.fields[column]);
    });
  };
  for (const SampleRow& row : rows) {
    for (const std::string& field : row.fields) {
      const size_t comma = field.find(',');
      if (comma == field.npos || !parse_float(field, ',')) continue;
      const bool may_be_thousands =
          field.size() - comma == 4 && !field.starts_with("0,") && !field.starts_with("-0,");
      const bool may_be_vector = dialect.separator == ',' &&
                                 kind_of_field(field.substr(comma + 1)) == FieldKind::kInteger &&
                                 !has_lone_number(&field - row.fields.data());
      if (!may_be_thousands && !may_be_vector) return true;
      if (doubtful) continue;
      doubtful = &row;
      example = field;
    }
  }
  if (!doubtful) return false;
  refuse(
      "line {}: the comma in {} could mark decimals, thousands or the items of a vector; give "
      "--decimal FILE=, for decimals or --decimal FILE=. for vectors, or save numbers without "
      "thousands",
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

TextLayout infer_layout(std::string_view sample, bool has_more, Purpose purpose,
                        const ReadingOptions& options, const InputTable* first) {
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
  dialect.decimal = options.decimal;
  dialect.separator =
      options.separator ? *options.separator : infer_separator(text, dialect, purpose);
  const std::vector<SampleRow> rows = sample_rows(text, dialect);
  if (rows.empty()) {
    if (sample.size() >= kMiB / 4 || has_more)
      refuse("its first 2 MiB have no row, only comments and blank lines, or one that is longer");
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
  if (!options.decimal && has_decimal_commas(body, dialect, sample)) dialect.decimal = ',';
  dialect.starts_with_text = layout.columns.front().is_text;
  dialect.header = head.header.value_or(dialect.header);
  layout.numbered_first_row = !options.header && !head.header && head.titles == 0 &&
                              top.comment_above.empty() && counts_from_zero(top.fields);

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
  // With no header, leading comments are left to the reader, which detects ambiguous ones.
  const char* start = head.header                ? top.line.data() + top.line.size()
                      : names || head.titles > 0 ? top.line.data()
                                                 : text.data();
  layout.bytes_before_rows = start - sample.data();
  layout.lines_before_rows = line_at(sample, sample.substr(layout.bytes_before_rows)) - 1;
  layout.signs_of_strings =
      find_signs_of_strings(sample.substr(layout.bytes_before_rows), body, layout);
  layout.form = describe(layout, head, rows, sample);
  return layout;
}

}  // namespace graphfeed
