#include "graphfeed/partitioner/readers/arrow/text/table_head.h"

#include <algorithm>

#include "graphfeed/partitioner/readers/column_names.h"

namespace graphfeed {
namespace {

// Anything that starts like a number counts, so that a damaged first row is an error and is not
// dropped as a header.
bool looks_like_value(const std::string& field) {
  return !field.empty() && field != "#" &&
         (field.find_first_of("0123456789+-.") == 0 || kind_of_field(field) != FieldKind::kWord);
}

bool is_usual_name(const std::string& field) { return meaning_of(field) != Meaning::kUnknown; }

bool has_space(const std::string& field) { return field.find(' ') != field.npos; }

class HeadFinder {
 public:
  HeadFinder(std::span<const SampleRow> rows, size_t width)
      : rows_(rows), width_(width), numeric_(width) {
    for (size_t column = 0; column < width; ++column) {
      int64_t lead = 0;
      for (const SampleRow& row : rows.subspan(rows.size() / 2)) {
        if (column < row.filled_width && !row.fields[column].empty())
          lead += looks_like_value(row.fields[column]) &&
                          kind_of_field(row.fields[column]) != FieldKind::kWord
                      ? 1
                      : -1;
      }
      numeric_[column] = lead > 0;
    }
  }

  bool has_numbers() const { return std::ranges::count(numeric_, true) > 0; }

  bool is_full(size_t row) const {
    const SampleRow& line = rows_[row];
    return line.fields.size() >= width_ && line.filled_width <= width_ &&
           (width_ == 1 || line.filled_width > 1);
  }

  bool has_usual_names(size_t row) const {
    const auto& fields = rows_[row].fields;
    const auto usual = std::ranges::count_if(fields, is_usual_name);
    return usual >= std::min<int64_t>(2, static_cast<int64_t>(rows_[row].filled_width)) &&
           std::ranges::none_of(fields, looks_like_value);
  }

  bool is_header(size_t row) const {
    if (row == rows_.size() || !is_full(row)) return false;
    if (has_usual_names(row)) return true;
    const auto fields = std::span(rows_[row].fields).first(width_);
    // Such as "id,2019,2020", or pandas's ",0,1".
    if (meaning_of(fields[0]) == Meaning::kId ||
        (fields[0].empty() && counts_from_zero(fields.subspan(1))))
      return true;
    for (size_t column = 0; column < width_; ++column) {
      // After text, an empty field is more likely a missing number than a missing name.
      const bool missing = fields[column].empty() && !numeric_[0];
      if (numeric_[column] && (missing || looks_like_value(fields[column]))) return false;
    }
    return has_numbers() && !recurs(row);
  }

  bool is_title(size_t row) const {
    const SampleRow& line = rows_[row];
    const std::string& start = *std::ranges::find_if_not(line.fields, &std::string::empty);
    if (looks_like_value(start) || (line.fields[0].empty() && is_full(row)) ||
        has_usual_names(row) || recurs(row))
      return false;
    const bool header_follows = has_usual_names(row + 1) || is_header(row + 1);
    if (!is_full(row)) return header_follows || !could_be_broken(row);
    // A title can have as many fields as the table by chance, but then a header tells them apart.
    const bool has_spaces = std::ranges::any_of(line.fields, has_space);
    return !looks_like_value(rows_[row + 1].fields[0]) &&
           (has_usual_names(row + 1) ? has_spaces || numeric_[0] : has_spaces && numeric_[0]);
  }

  // R's header has no name for the column of row names.
  bool lacks_one_name(size_t row) const {
    return width_ > 2 && rows_[row].filled_width + 1 == width_;
  }

  // Whether a short line could as well be a row or a header that lacks a field.
  bool could_be_broken(size_t row) const {
    const SampleRow& line = rows_[row];
    if (row + 1 < rows_.size() && !is_full(row + 1)) return false;
    const bool one_word =
        line.filled_width == 1 && !has_space(line.fields[0]) && !line.line.starts_with("sep=");
    return one_word || !numeric_[0] || lacks_one_name(row);
  }

  // For a table with only text. A row is data if its IDs recur, or it and all rows below have
  // digits.
  bool is_surely_data(size_t row) const {
    const auto has_digit = [](const std::string& field) {
      return field.find_first_of("0123456789") != field.npos;
    };
    const auto has_digits = [&](const SampleRow& each) {
      return std::ranges::any_of(each.fields, has_digit);
    };
    const auto& fields = rows_[row].fields;
    // "gene1,gene2" names two ends.
    const bool paired = width_ > 1 && fields[0].ends_with('1') &&
                        fields[1] == fields[0].substr(0, fields[0].size() - 1) + '2';
    return recurs(row) || (!paired && std::ranges::all_of(rows_.subspan(row), has_digits));
  }

 private:
  bool recurs(size_t row) const {
    const auto& fields = rows_[row].fields;
    return std::ranges::any_of(rows_.subspan(row + 1), [&](const SampleRow& later) {
      if (later.fields == fields) return false;
      for (size_t column = 0; column < std::min(width_, later.filled_width); ++column) {
        const std::string& field = later.fields[column];
        if (!numeric_[column] && !field.empty() && std::ranges::count(fields, field) > 0)
          return true;
      }
      return false;
    });
  }

  std::span<const SampleRow> rows_;
  size_t width_;
  std::vector<bool> numeric_;  // Per column.
};

}  // namespace

bool counts_from_zero(std::span<const std::string> fields) {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i] != std::to_string(i)) return false;
  }
  return true;
}

TableHead infer_head(std::span<const SampleRow> rows, size_t width, const ReadingOptions& options,
                     const InputTable* first) {
  const HeadFinder finder(rows, width);
  TableHead head;
  while (!options.skip_rows && head.titles + 1 < rows.size() && finder.is_title(head.titles))
    ++head.titles;
  const SampleRow& row = rows[head.titles];
  const auto named_earlier = [&](const std::string& field) {
    return first && std::ranges::count(first->columns, field, &TableColumn::name) > 0;
  };
  const bool inferred =
      finder.is_header(head.titles) || std::ranges::all_of(row.fields, named_earlier);
  if (finder.is_full(head.titles) && options.header.value_or(inferred)) {
    head.header.emplace(row.fields.data(), row.fields.data() + width);
  } else if (finder.lacks_one_name(head.titles) &&
             options.header.value_or(finder.has_usual_names(head.titles) ||
                                     (row.line.starts_with('"') &&
                                      std::ranges::none_of(row.fields, looks_like_value) &&
                                      finder.has_numbers()))) {
    head.header = row.fields;
    head.header->insert(head.header->begin(), "");
    head.header->resize(width);
  } else if (head.titles > 0 && !finder.has_numbers()) {
    head.titles = 0;  // They are as likely to be broken rows, and reading them will say so.
  } else if (!options.header && (!first || first->has_names()) && !finder.has_numbers() &&
             finder.is_full(head.titles)) {
    head.in_doubt = !finder.is_surely_data(head.titles);
  }
  return head;
}

std::optional<std::vector<std::string>> header_in(std::string_view comment,
                                                  const Dialect& dialect) {
  for (const char separator : {dialect.separator, ' '}) {
    Record record;
    std::string_view text = comment;
    if (!record.take(text, separator) || record.filled_width() != dialect.width) continue;
    std::vector<std::string> names(record.fields().data(), record.fields().data() + dialect.width);
    // Between spaces, or above rows of text, only well-known names tell a header from a remark or a
    // row.
    const bool usual = std::ranges::count_if(names, is_usual_name) >= 2;
    if (usual ||
        (separator != ' ' && !dialect.starts_with_text && names.size() > 1 &&
         std::ranges::none_of(names, has_space) && std::ranges::none_of(names, looks_like_value)))
      return names;
  }
  return std::nullopt;
}

}  // namespace graphfeed
