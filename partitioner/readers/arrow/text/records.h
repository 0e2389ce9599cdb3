#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// How a text file is cut into rows and fields.
namespace graphfeed {

struct Dialect {
  bool starts_comment(std::string_view line) const;

  char separator = ',';         // A space stands for any run of spaces and tabs.
  std::optional<char> decimal;  // Set if the user gave it, or the file shows it to be a comma.
  std::vector<std::string> comment_marks{"#", "%", "//"};
  // Unless the user gave the marks, a row could start with one, as "#topic,alice" does.
  bool comments_were_given = false;
  bool starts_with_text = false;  // Whether the first column is text.
  std::optional<bool> quotes;     // As the user gave it; by default they are honoured.
  size_t width = 0;
  std::vector<size_t> spacers;      // Columns that must be empty.
  std::vector<std::string> header;  // Rows that repeat it are skipped, as after `cat a.csv b.csv`.
};

// One row's fields, without the blanks around them or their quotes.
class Record {
 public:
  explicit Record(const Dialect& dialect = {}) : honours_quotes_(dialect.quotes != false) {}

  // Takes a row from the front of `text`: one line, or more if a quoted field has a line break.
  // Returns false, taking nothing, if the text ends within quotes.
  bool take(std::string_view& text, char separator);

  const std::vector<std::string_view>& fields() const { return fields_; }
  // The number of fields up to the last that is not empty.
  size_t filled_width() const;
  // Whether a closing quote had more of its field after it.
  bool has_stray_quote() const { return stray_quote_; }

 private:
  bool take_quoted(std::string_view& text);

  bool honours_quotes_;
  std::vector<std::string_view> fields_;
  std::deque<std::string> unescaped_;
  bool stray_quote_ = false;
};

inline bool ends_line(char c) { return c == '\n' || c == '\r'; }

// Takes a line, and returns it without blanks around it.
std::string_view take_line(std::string_view& text);

uint64_t count_lines(std::string_view text);
// The lines at the front of `text` that are certainly complete.
std::string_view whole_lines(std::string_view text);

// Whether quotes only enclose whole fields, each within a line.
bool has_plain_quotes(std::string_view lines, const Dialect& dialect);
// The length of the whole rows at the front of `lines`.
size_t whole_rows(std::string_view lines, const Dialect& dialect);

}  // namespace graphfeed
