#include "graphfeed/partitioner/readers/arrow/text/tidying.h"

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/text/fields.h"

namespace graphfeed {
namespace {

class Tidier {
 public:
  Tidier(const Dialect& dialect, TidyBlock& out) : dialect_(dialect), record_(dialect), out_(out) {}

  void take_row(std::string_view& text, size_t start, bool by_position) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    std::string_view after_line = text;
    const std::string_view line = take_line(after_line);
    if (line.empty() || is_comment(line)) {
      out_.comments += !line.empty();
      const bool follows_comment = out_.comments > 0 && out_.row_starts.empty();
      if (line.empty() && by_position && dialect_.width == 1 && !follows_comment) {
        out_.doubtful_lines.push_back(start);
        ++out_.blank_lines;
      }
      text = after_line;
      return;
    }
    take_fields(text, after_line);
    if (record_.filled_width() == 0 && !by_position) return;
    check_width();
    const auto fields = std::span(record_.fields()).first(dialect_.width);
    if (std::ranges::equal(fields, dialect_.header)) {
      ++out_.repeated_headers;
      return;
    }
    if (record_.filled_width() == 0 && dialect_.width > 1) out_.doubtful_lines.push_back(start);
    out_.row_starts.push_back(start);
    for (const std::string_view field : fields) write(field);
    out_.text.back() = '\n';
  }

 private:
  bool is_comment(std::string_view line) {
    if (!dialect_.starts_comment(line)) return false;
    const size_t after_mark = std::min(line.find_first_not_of(line.front()), line.size() - 1);
    std::string_view text = line;
    const bool spaced =
        line[after_mark] == ' ' || (line[after_mark] == '\t' && dialect_.separator != '\t');
    if (dialect_.comments_were_given || spaced || !record_.take(text, dialect_.separator) ||
        record_.filled_width() != dialect_.width)
      return true;
    // Among numbers, "#1,2" is a commented-out row and "#Nodes: 5" a remark, but "#ai,2" may be
    // data.
    const auto is_number = [&](std::string_view field) {
      return parse_float(field, dialect_.decimal.value_or('.')).has_value();
    };
    const std::string_view first = record_.fields().front();
    if (!dialect_.starts_with_text &&
        (first.ends_with(':') || is_number(first.substr(std::min(after_mark, first.size()))) ||
         std::ranges::none_of(record_.fields(), is_number)))
      return true;
    refuse("{} could be a comment or a row; give --comment FILE=none or --comment 'FILE={}'",
           quote(line), line.substr(0, std::max<size_t>(after_mark, 1)));
  }

  void take_fields(std::string_view& text, std::string_view after_line) {
    if (!record_.take(text, dialect_.separator)) refuse("a quote is never closed{}", kQuotesHint);
    // Tab- and space-separated files often quote nothing, so two stray quotes would swallow rows.
    if (text.size() < after_line.size() && !dialect_.quotes &&
        (dialect_.separator == '\t' || dialect_.separator == ' '))
      refuse("a quoted field goes on in the next line{}, or else FILE=yes", kQuotesHint);
    if (record_.has_stray_quote()) refuse("a quoted field goes on after its quote{}", kQuotesHint);
  }

  void check_width() const {
    if (record_.fields().size() >= dialect_.width && record_.filled_width() <= dialect_.width)
      return;
    refuse("it has {} columns, and the table has {}; if it is not a row, remove it{}",
           record_.fields().size(), dialect_.width,
           out_.row_starts.empty() ? " or give --skip-rows FILE=N" : "");
  }

  void write(std::string_view field) {
    std::string& text = out_.text;
    if (!field.empty() &&
        std::ranges::none_of(field, [](char c) { return c == ',' || c == '"' || ends_line(c); })) {
      (text += field) += ',';
      return;
    }
    text += '"';
    for (const char c : field) text.append(c == '"' ? 2 : 1, c);
    text += "\",";
  }

  const Dialect& dialect_;
  Record record_;
  TidyBlock& out_;
};

}  // namespace

TidyBlock tidy(const Block& block, const Dialect& dialect, bool by_position) {
  const std::string_view all = block.text;
  // pandas writes a lone missing value as two quotes, which is a row wherever it stands.
  const std::string filler =
      std::string(dialect.width > 1 ? "\"" : "") + "\t\r\n " + dialect.separator;
  const size_t tail = block.is_last ? all.find_last_not_of(filler) + 1 : all.size();
  TidyBlock out;
  Tidier tidier(dialect, out);
  for (std::string_view rest = all; !rest.empty();) {
    const size_t start = all.size() - rest.size();
    try {
      tidier.take_row(rest, start, by_position && start < tail);
    } catch (const Error& error) {
      throw CellError(start, error.what());
    }
  }
  return out;
}

}  // namespace graphfeed
