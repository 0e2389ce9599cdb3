#include "graphfeed/partitioner/readers/block_parser.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/fields.h"

namespace graphfeed {
namespace {

// Takes up to 18 digits, the first eight at once. Returns null if there are none or more.
const char* take_digits(const char* next, int64_t& value) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  uint64_t word = 0;
  std::memcpy(&word, next, sizeof(word));
  word ^= '0' * kOnes;
  const int count = std::countr_zero(((word + 0x76 * kOnes) | word) & 0x80 * kOnes) / 8;
  if (count == 0) return nullptr;
  word <<= 64 - 8 * count;
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  value = static_cast<int64_t>((word * 10000 + (word >> 32)) & 0xffffffff);
  const char* const start = next;
  for (next += count; count == 8 && *next >= '0' && *next <= '9'; ++next) {
    if (next - start == 18) return nullptr;
    value = 10 * value + (*next - '0');
  }
  return next;
}

// With so few digits both the integer and the power of ten are exact, and so their quotient is
// rounded rightly. Returns null for a number that must be read with more care.
const char* take_float(const char* next, const char* end, double& value) {
  constexpr int kExactDigits = 15;
  static constexpr auto kPowers = [] {
    std::array<int64_t, kExactDigits> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
    return powers;
  }();
  const char* const start = next + (*next == '-');
  int64_t whole = 0;
  int64_t fraction = 0;
  const char* const point = take_digits(start, whole);
  const char* const after = point && *point == '.' ? take_digits(point + 1, fraction) : nullptr;
  if (after && after - start - 1 <= kExactDigits && (*after | 32) != 'e') {
    const int64_t power = kPowers[after - point - 1];
    value =
        std::copysign(static_cast<double>(whole * power + fraction) / static_cast<double>(power),
                      static_cast<double>(next - start));
    return after;
  }
  const auto [last, failure] = std::from_chars(next, end, value);
  return failure != std::errc() || std::abs(value) >= 0x1p53 ? nullptr : last;
}

constexpr const char* kQuotesHint = "; if quotes are part of the text, give --quotes FILE=no";

bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::string separator_hint(std::string_view field) {
  return field.find_first_of("\t;, |") == field.npos ? ""
                                                     : "; the separator must be the same on every "
                                                       "line, and numbers must not mark thousands";
}

int64_t as_float_bits(int64_t integer) {
  if (static_cast<long double>(static_cast<double>(integer)) != static_cast<long double>(integer))
    refuse("the column has fractions, and no float can hold {}", integer);
  return std::bit_cast<int64_t>(static_cast<double>(integer));
}

}  // namespace

BlockParser::BlockParser(const Dialect& dialect, const std::vector<ColumnRequest>& requests)
    : cells(requests.size()), dialect_(dialect), targets_(dialect.width), record_(dialect) {
  for (size_t i = 0; i < requests.size(); ++i) {
    const std::vector<size_t>& columns = requests[i].columns;
    for (size_t position = 0; position < columns.size(); ++position)
      targets_[columns[position]] = {&requests[i], &cells[i], columns.size(), position};
    if (requests[i].as == ReadAs::kIds) cells[i].dtype = DType::kInt64;
  }
  std::fill(may_start_plain_row_.begin() + '!', may_start_plain_row_.end(),
            dialect.spacers.empty());
  const auto exclude = [&](std::string_view text) {
    may_start_plain_row_[text.empty() ? 0 : static_cast<uint8_t>(text[0])] = false;
  };
  for (const std::string& mark : dialect.comment_marks) exclude(mark);
  if (!dialect.header.empty()) exclude(dialect.header.front());
  exclude("\xEF\xBB\xBF");
  exclude({&dialect.separator, 1});
}

void BlockParser::make_room() {
  room_ = 2 * room_ + std::max<uint64_t>(text_.size() / 12 / targets_.size(), 1);
  for (const Target& target : targets_) {
    if (!target.request || target.position > 0) continue;
    if (target.request->strings) {
      target.cells->strings.resize(room_);
    } else {
      target.cells->numbers.resize(room_ * target.stride);
    }
  }
}

// The usual row, with no quotes, no padding and numbers like those before. Returns where the next
// row starts, or null if this one needs more care.
const char* BlockParser::parse_plain_row(const char* next, const char* end) {
  if (!may_start_plain_row_[static_cast<uint8_t>(*next)]) return nullptr;
  const char separator = dialect_.separator;
  for (const Target& target : targets_) {
    if (!target.request || target.request->strings) {
      const char* const start = next;
      while (*next != separator && static_cast<uint8_t>(*next) >= ' ') ++next;
      if (next == start || *start == '"' || *start == '=' || *start == '#' || *start == '{' ||
          *start == ' ' || next[-1] == ' ')
        return nullptr;
      if (target.request) target.cells->strings[rows] = {start, next};
    } else if (int64_t& cell = target.cells->numbers[rows * target.stride + target.position];
               target.cells->dtype == DType::kInt64) {
      const char* const start = next;
      next = take_digits(next, cell);
      if (!next || (*start == '0' && next - start > 1)) return nullptr;
    } else if (double number = 0;
               target.cells->dtype == DType::kFloat64 && dialect_.decimal == '.') {
      next = take_float(next, end, number);
      if (!next) return nullptr;
      cell = std::bit_cast<int64_t>(number);
    } else {
      return nullptr;
    }
    if (&target == &targets_.back()) break;
    if (separator == ' ' ? !is_blank(*next) : *next != separator) return nullptr;
    ++next;
    while (*next == ' ') ++next;
  }
  next += *next == '\r';
  return *next == '\n' ? next + 1 : nullptr;
}

bool BlockParser::is_comment(std::string_view line) {
  if (!dialect_.starts_comment(line)) return false;
  const size_t after_mark = std::min(line.find_first_not_of(line.front()), line.size() - 1);
  std::string_view text = line;
  const bool spaced =
      line[after_mark] == ' ' || (line[after_mark] == '\t' && dialect_.separator != '\t');
  if (dialect_.comments_were_given || spaced || !record_.take(text, dialect_.separator) ||
      record_.filled_width() != dialect_.width)
    return true;
  // Among numbers, "#1,2" is a row that was struck out and "#Nodes: 5" a remark, but "#ai,2" a row.
  const auto is_number = [&](std::string_view field) {
    return parse_float(field, dialect_.decimal).has_value();
  };
  const std::string_view first = record_.fields().front();
  if (!dialect_.starts_with_text &&
      (first.ends_with(':') || is_number(first.substr(std::min(after_mark, first.size()))) ||
       std::ranges::none_of(record_.fields(), is_number)))
    return true;
  refuse("{} could be a comment or a row; give --comment FILE=none or --comment 'FILE={}'",
         quote(line), line.substr(0, std::max<size_t>(after_mark, 1)));
}

// Returns whether it took a row of the table, as against a line to leave out.
bool BlockParser::take_row(std::string_view& text, bool keeps_empty_cells) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string_view after_line = text;
  const std::string_view line = take_line(after_line);
  if (line.empty() || is_comment(line)) {
    comments += !line.empty();
    text = after_line;
    return false;
  }
  if (!record_.take(text, dialect_.separator)) refuse("a quote is never closed{}", kQuotesHint);
  // Writers of such files often quote nothing, and then two stray quotes would swallow rows.
  if (text.data() > after_line.data() && !dialect_.quotes &&
      (dialect_.separator == '\t' || dialect_.separator == ' '))
    refuse("a quoted field goes on in the next line{}, or else FILE=yes", kQuotesHint);
  if (record_.has_stray_quote()) refuse("a quoted field goes on after its quote{}", kQuotesHint);
  const auto& fields = record_.fields();
  if (record_.filled_width() == 0 && !keeps_empty_cells) return false;
  if (fields.size() < dialect_.width || record_.filled_width() > dialect_.width) {
    refuse("it has {} columns, and the table has {}; if it is not a row, remove it{}",
           fields.size(), dialect_.width, rows == 0 ? " or give --skip-rows FILE=N" : "");
  }
  if (std::ranges::equal(std::span(fields).first(dialect_.width), dialect_.header)) {
    ++repeated_headers;
    return false;
  }
  for (const size_t column : dialect_.spacers) {
    if (!fields[column].empty() && !targets_[column].request)
      refuse("column {} has a value, and has none above", column + 1);
  }
  for (size_t column = 0; column < targets_.size(); ++column) {
    try {
      if (targets_[column].request) store(targets_[column], fields[column]);
    } catch (const Error& failure) {
      refuse("{} (column {})", failure.what(), column + 1);
    }
  }
  return true;
}

int64_t BlockParser::to_id(const ColumnRequest& request, std::string_view field) const {
  if (field.size() > 1 && field.front() == '0' && !request.kind_was_given &&
      kind_of_field(field) == FieldKind::kZeroPadded) {
    refuse(
        "{} has a leading zero, and no ID at the start of the file has; give --ids string to keep "
        "it, or --ids integer to drop it",
        quote(field));
  }
  if (const auto id = parse_integer(field)) return *id;
  if (const auto id = parse_whole_float(field, dialect_.decimal)) return *id;
  refuse("{} is not a 64-bit integer{}; if the IDs are text, give --ids string", quote(field),
         separator_hint(field));
}

void BlockParser::store(const Target& target, std::string_view field) {
  const ColumnRequest& request = *target.request;
  if (trim(field).empty() && request.as != ReadAs::kCategories) refuse("a value is missing");
  if (!request.strings) {
    if (request.as == ReadAs::kValues) return store_value(target, trim(field));
    target.cells->numbers[rows] = to_id(request, trim(field));
    return;
  }
  if (request.as == ReadAs::kIds && field.find('\n') != field.npos)
    refuse("an ID has a line's end in it{}", kQuotesHint);
  if (is_spreadsheet_error(field)) refuse("{} is a spreadsheet's error", quote(field));
  if (request.as == ReadAs::kCategories && (field.starts_with("{'") || field.starts_with("{\"")))
    refuse("{} starts a dictionary; write its values as columns of their own", quote(field));
  const bool in_text = std::less_equal()(text_.data(), field.data()) &&
                       std::less()(field.data(), text_.data() + text_.size());
  target.cells->strings[rows] = in_text ? field : kept_.emplace_back(field);
}

void BlockParser::store_value(const Target& target, std::string_view field) {
  BlockCells& column = *target.cells;
  std::optional<int64_t> integer = parse_integer(field);
  std::optional<double> number = integer ? std::nullopt : parse_float(field, dialect_.decimal);
  const std::optional<bool> truth = integer || number ? std::nullopt : parse_bool(field);
  if (!integer && field.find_first_not_of("0123456789", 1) == field.npos &&
      kind_of_field(field) == FieldKind::kInteger)
    refuse("{} is not a 64-bit integer", quote(field));
  if (!integer && !number && !truth) {
    number = parse_time(field);
    if (!number) {
      refuse(
          "{} is not a number or a date such as 2024-01-31{}; in --columns FILE=..., name its "
          "column - to leave it out or NAME:text for categories",
          quote(field), separator_hint(field));
    }
    if (*number == std::trunc(*number)) integer = static_cast<int64_t>(*number);
  }
  if (column.dtype && (column.dtype == DType::kBool) != truth.has_value())
    refuse("{} mixes numbers with true and false", quote(field));
  if (!integer && !truth && column.dtype == DType::kInt64) {
    for (int64_t& earlier : std::span(column.numbers).first((rows + 1) * target.stride))
      earlier = as_float_bits(earlier);
  }
  column.dtype = truth                                        ? DType::kBool
                 : integer && column.dtype != DType::kFloat64 ? DType::kInt64
                                                              : DType::kFloat64;
  int64_t& cell = column.numbers[rows * target.stride + target.position];
  if (column.dtype == DType::kFloat64) {
    cell = integer ? as_float_bits(*integer) : std::bit_cast<int64_t>(*number);
  } else {
    cell = truth ? *truth : *integer;
  }
}

void BlockParser::parse(std::string_view text, bool by_position, bool is_last, uint64_t most_rows) {
  text_ = text;
  const char* const end = text.data() + text.size();
  const char* const tail =
      is_last
          ? text.data() + (text.find_last_not_of(std::string("\"\t\r\n ") + dialect_.separator) + 1)
          : end;
  try {
    for (const char* next = text.data(); next < end;) {
      if (rows == room_) make_room();
      const char* after = parse_plain_row(next, end);
      const bool plain = after != nullptr;
      std::string_view rest(next, end);
      const bool is_row = plain || take_row(rest, by_position && next < tail);
      stopped_early = is_row && rows == most_rows;
      if (stopped_early) break;
      lines += plain ? 1 : std::count(next, end - rest.size(), '\n');
      next = plain ? after : rest.data();
      rows += is_row;
    }
  } catch (const Error& failure) {
    error = failure;
  }
}

}  // namespace graphfeed
