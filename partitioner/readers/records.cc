#include "graphfeed/partitioner/readers/records.h"

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/fields.h"

namespace graphfeed {

bool Dialect::starts_comment(std::string_view line) const {
  return std::ranges::any_of(comment_marks,
                             [&](const auto& mark) { return line.starts_with(mark); }) &&
         !is_spreadsheet_error(line);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return trim(line);
}

bool Record::take_quoted(std::string_view& text) {
  bool doubled = false;
  size_t end = text.find('"', 1);
  for (; end != text.npos && text.substr(end).starts_with("\"\""); end = text.find('"', end + 2))
    doubled = true;
  if (end == text.npos) return false;
  std::string_view field = text.substr(1, end - 1);
  text.remove_prefix(end + 1);
  if (doubled) {
    std::string& plain = unescaped_.emplace_back();
    for (size_t i = 0; i < field.size(); i += field[i] == '"' ? 2 : 1) plain += field[i];
    field = plain;
  }
  fields_.push_back(field);
  return true;
}

bool Record::take(std::string_view& text, char separator) {
  fields_.clear();
  unescaped_.clear();
  stray_quote_ = false;
  const bool spaces = separator == ' ';
  std::string_view rest = text;
  const auto skip_while = [&](auto holds) {
    const std::string_view skipped(rest.begin(), std::ranges::find_if_not(rest, holds));
    rest.remove_prefix(skipped.size());
    return skipped;
  };
  const auto is_blank = [&](char c) {
    return c == ' ' || c == '\r' || (c == '\t' && separator != '\t');
  };
  const auto in_field = [&](char c) {
    return c != '\n' && c != separator && !(spaces && is_blank(c));
  };
  while (true) {
    skip_while(is_blank);
    if (spaces && (rest.empty() || rest.front() == '\n')) break;
    if (honours_quotes_ && rest.starts_with("=\""))
      rest.remove_prefix(1);  // How Excel is made to keep leading zeros.
    if (honours_quotes_ && rest.starts_with('"')) {
      if (!take_quoted(rest)) return false;
      stray_quote_ |= !trim(skip_while(in_field)).empty();
    } else {
      fields_.push_back(trim(skip_while(in_field)));
    }
    if (rest.empty() || rest.front() == '\n') break;
    rest.remove_prefix(1);
  }
  text = rest.substr(rest.empty() ? 0 : 1);
  return true;
}

size_t Record::filled_width() const {
  size_t width = fields_.size();
  while (width > 0 && fields_[width - 1].empty()) --width;
  return width;
}

size_t whole_rows(std::string_view text, const Dialect& dialect) {
  const std::string_view lines = text.substr(0, text.rfind('\n') + 1);
  std::string_view rest = lines;
  Record record(dialect);
  // Only a line with a quote can go on in the next.
  for (size_t quote = rest.find('"'); quote != rest.npos; quote = rest.find('"')) {
    rest.remove_prefix(rest.rfind('\n', quote) + 1);
    if (std::string_view after = rest; dialect.starts_comment(take_line(after))) {
      rest = after;
    } else if (!record.take(rest, dialect.separator)) {
      return lines.size() - rest.size();
    }
  }
  return lines.size();
}

}  // namespace graphfeed
