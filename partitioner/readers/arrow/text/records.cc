#include "graphfeed/partitioner/readers/arrow/text/records.h"

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/text/fields.h"

namespace graphfeed {

bool Dialect::starts_comment(std::string_view line) const {
  return std::ranges::any_of(comment_marks,
                             [&](const auto& mark) { return line.starts_with(mark); }) &&
         !is_spreadsheet_error(line);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line(text.begin(), std::ranges::find_if(text, ends_line));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : !text.empty());
  return trim(line);
}

uint64_t count_lines(std::string_view text) {
  uint64_t count = 0;
  for (; !text.empty(); ++count) take_line(text);
  return count;
}

std::string_view whole_lines(std::string_view text) {
  // A final "\r" may be the first half of "\r\n".
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text.substr(0, text.find_last_of("\r\n") + 1);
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
  const auto is_blank = [&](char c) { return c == ' ' || (c == '\t' && separator != '\t'); };
  const auto in_field = [&](char c) {
    return !ends_line(c) && c != separator && !(spaces && is_blank(c));
  };
  while (true) {
    skip_while(is_blank);
    if (spaces && (rest.empty() || ends_line(rest.front()))) break;
    if (honours_quotes_ && rest.starts_with("=\""))
      rest.remove_prefix(1);  // How Excel is made to keep leading zeros.
    if (honours_quotes_ && rest.starts_with('"')) {
      if (!take_quoted(rest)) return false;
      stray_quote_ |= !trim(skip_while(in_field)).empty();
    } else {
      fields_.push_back(trim(skip_while(in_field)));
    }
    if (rest.empty() || ends_line(rest.front())) break;
    rest.remove_prefix(1);
  }
  take_line(text = rest);
  return true;
}

size_t Record::filled_width() const {
  size_t width = fields_.size();
  while (width > 0 && fields_[width - 1].empty()) --width;
  return width;
}

bool has_plain_quotes(std::string_view lines, const Dialect& dialect) {
  if (dialect.quotes == false) return true;
  const auto is_edge = [&](size_t at) {
    return at >= lines.size() || lines[at] == dialect.separator || lines[at] == '"' ||
           ends_line(lines[at]);
  };
  for (size_t at = lines.find('"'); at != lines.npos; at = lines.find('"', at + 1)) {
    if (!is_edge(at - 1)) return false;
    do ++at;
    while (at < lines.size() && lines[at] != '"' && !ends_line(lines[at]));
    if (at == lines.size() || lines[at] != '"' || !is_edge(at + 1)) return false;
  }
  return true;
}

size_t whole_rows(std::string_view lines, const Dialect& dialect) {
  std::string_view rest = lines;
  Record record(dialect);
  // Only a line with a quote can continue on the next line.
  for (size_t quote = rest.find('"'); quote != rest.npos; quote = rest.find('"')) {
    rest.remove_prefix(rest.find_last_of("\r\n", quote) + 1);
    if (std::string_view after = rest; dialect.starts_comment(take_line(after))) {
      rest = after;
    } else if (!record.take(rest, dialect.separator)) {
      return lines.size() - rest.size();
    }
  }
  return lines.size();
}

}  // namespace graphfeed
