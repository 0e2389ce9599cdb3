#include "graphfeed/partitioner/readers/arrow/text/fields.h"

#include <arrow/util/value_parsing.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>
#include <string>

#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/cells.h"

namespace graphfeed {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

template <typename Number>
std::optional<Number> parse_number(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  return number_from<Number>(field);
}

int64_t nanoseconds_in(std::string_view fraction) {
  std::string digits(fraction);
  digits.resize(9, '0');
  return *number_from<int64_t>(digits);
}

// The pieces between any of `marks` that are not empty.
std::vector<std::string_view> pieces_of(std::string_view text, std::string_view marks) {
  std::vector<std::string_view> pieces;
  for (size_t at = text.find_first_not_of(marks); at != text.npos;) {
    const size_t end = text.find_first_of(marks, at);
    pieces.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(marks, end);
  }
  return pieces;
}

// Such as "14 Apr 2021", but not "Marketing Q1 2021".
bool is_spelt_date(std::string_view field) {
  constexpr std::array<std::string_view, 12> kMonths{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const std::string lower = lower_case(field);
  const std::vector<std::string_view> words = pieces_of(lower, " -/.,");
  const auto starts_with_digit = [](std::string_view word) { return is_digit(word[0]); };
  const auto month = std::ranges::find_if_not(words, starts_with_digit);
  return month != words.end() && month->size() >= 3 &&
         std::ranges::count_if(field, is_digit) >= 4 &&
         std::ranges::count_if(words, starts_with_digit) >= 2 &&
         std::ranges::any_of(kMonths, [&](auto name) { return name.starts_with(*month); });
}

// Such as "1/2/2024 3:04 PM".
bool has_time_of_day(std::string_view field) {
  const size_t colon = field.find(':');
  return colon != 0 && colon != field.npos && colon + 2 < field.size() &&
         field.find(' ') != field.npos && is_digit(field[colon - 1]) &&
         is_digit(field[colon + 1]) && is_digit(field[colon + 2]) &&
         std::ranges::count_if(field, is_digit) >= 7;
}

// Such as "1,234.5", "1.234,5" or "12 345".
bool marks_thousands(std::string_view field) {
  const std::vector<std::string_view> groups = pieces_of(field, "(-+,. )");
  if (groups.size() < 2 || groups[0].size() > 3 || groups[0][0] == '0' ||
      field.find(", ") != field.npos)
    return false;
  const auto mark_after = [](std::string_view group) { return *group.end(); };
  size_t last = groups.size() - 1;
  if (mark_after(groups[last - 1]) != mark_after(groups[0])) --last;
  // India has groups of two before the last.
  for (size_t i = 1; i <= last; ++i) {
    if (mark_after(groups[i - 1]) != mark_after(groups[0]) ||
        (groups[i].size() != 3 && (groups[i].size() != 2 || i == last)))
      return false;
  }
  return true;
}

}  // namespace

bool is_spreadsheet_error(std::string_view text) {
  constexpr std::array kErrors{"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return text.starts_with('#') &&
         std::ranges::any_of(kErrors, [&](const char* error) { return text.starts_with(error); });
}

std::optional<int64_t> parse_integer(std::string_view field) {
  return parse_number<int64_t>(field);
}

std::optional<double> parse_float(std::string_view field, char decimal) {
  if (decimal == '.') return parse_number<double>(field);
  if (field.find('.') != field.npos) return std::nullopt;
  std::string pointed(field);
  std::ranges::replace(pointed, decimal, '.');
  return parse_number<double>(pointed);
}

std::optional<bool> parse_bool(std::string_view field) {
  if (field.size() > 5) return std::nullopt;
  const std::string lower = lower_case(field);
  return lower == "true" || lower == "false" ? std::optional(lower == "true") : std::nullopt;
}

std::optional<Instant> parse_time(std::string_view field) {
  if (field.size() < 10 || field[4] != '-') return std::nullopt;
  if (field.ends_with(" UTC")) field.remove_suffix(4);
  // The fraction is kept apart, as nanoseconds cannot count to every year.
  Instant time{};
  std::string whole;
  if (const size_t point = field.find('.'); point != field.npos) {
    const size_t end = std::min(field.find_first_not_of(kDigits, point + 1), field.size());
    time.nanoseconds = nanoseconds_in(field.substr(point + 1, end - point - 1));
    if (point != std::string_view("2024-01-31 12:00:00").size()) return std::nullopt;
    field = (whole = field.substr(0, point)) += field.substr(end);
  }
  // Arrow has no leap seconds.
  const bool leaps = field.size() >= 19 && field.substr(16, 3) == ":60";
  if (leaps) field = whole = std::string(field).replace(17, 2, "59");
  const bool is_time = arrow::internal::ParseTimestampISO8601(
      field.data(), field.size(), arrow::TimeUnit::SECOND, &time.seconds);
  time.seconds += leaps ? 1 : 0;
  return is_time ? std::optional(time) : std::nullopt;
}

// Arrow's strptime parser takes 31 February for a day in March, and ignores "%Z".
std::optional<Instant> parse_time(std::string_view field, const std::string& format) {
  using namespace std::chrono;
  const std::string text(field);
  const char* rest = text.c_str();
  std::tm parts{.tm_mday = 1, .tm_year = 70};
  int64_t fraction = 0;
  for (size_t from = 0; rest && from < format.size();) {
    const size_t special = std::min(format.find("%f", from), format.find("%Z", from));
    rest = strptime(rest, format.substr(from, special - from).c_str(), &parts);
    if (!rest || special == format.npos) break;
    from = special + 2;
    const std::string_view next = rest;
    if (format[special + 1] == 'f') {
      const size_t digits = std::min(next.find_first_not_of(kDigits), next.size());
      fraction = nanoseconds_in(next.substr(0, digits));
      rest += digits;
    } else {
      rest = next.starts_with("UTC") || next.starts_with("GMT") ? rest + 3 : nullptr;
    }
  }
  // "%Y" would take "24" for a year of the first century.
  const year_month_day date(year(1900 + parts.tm_year), month(parts.tm_mon + 1),
                            day(parts.tm_mday));
  if (rest != text.c_str() + text.size() || !date.ok() || date.year() < year(100))
    return std::nullopt;
  const int64_t offset = parts.tm_gmtoff;
  return Instant{timegm(&parts) - offset, fraction};
}

std::optional<int64_t> parse_whole_float(std::string_view field, char decimal) {
  const auto number = parse_float(field, decimal);
  if (!number || !(std::abs(*number) < 0x1p53) || *number != std::trunc(*number))
    return std::nullopt;
  const auto whole = static_cast<int64_t>(*number);
  const auto written = std::ranges::count_if(field.substr(0, field.find_first_of("eE")), is_digit);
  return written >= std::ssize(std::to_string(std::abs(whole))) ? std::optional(whole)
                                                                : std::nullopt;
}

std::vector<std::string_view> split_vector(std::string_view field, std::optional<char> decimal) {
  constexpr std::string_view kMarks = ", \t\r\n";
  if (field.size() < 3) return {};
  const std::string ends{field.front(), field.back()};
  const std::string_view inner = field.substr(1, field.size() - 2);
  if (ends == "[]" || ends == "{}") return pieces_of(inner, kMarks);
  const std::vector<std::string_view> items = pieces_of(ends == "()" ? inner : field, kMarks);
  if (items.size() < 2 || marks_thousands(field) || decimal == ',') return {};
  const bool has_commas = field.find(',') != field.npos;
  const bool is_sure = field.find('.') != field.npos || field.find(", ") != field.npos ||
                       (has_commas && (items.size() > 2 || decimal));
  return is_sure ? items : std::vector<std::string_view>();
}

bool is_vector(std::string_view field) {
  const std::vector<std::string_view> items = split_vector(field, std::nullopt);
  return !items.empty() && std::ranges::all_of(items, [](std::string_view item) {
    return item == "..." || parse_float(item, '.');
  });
}

bool is_date_like(std::string_view field) {
  return is_spelt_date(field) || has_time_of_day(field) || std::ranges::count(field, '/') == 2;
}

bool is_hash_text(std::string_view field) {
  if (const auto id = number_from<int64_t>(field)) return is_hash(*id, false);
  return number_from<uint64_t>(field).has_value();
}

FieldKind kind_of_field(std::string_view field) {
  const bool has_sign = field.starts_with('-') || field.starts_with('+');
  if (field.size() > (has_sign ? 1 : 0) &&
      std::ranges::all_of(field.substr(has_sign ? 1 : 0), is_digit))
    return field.size() > 1 && field.front() == '0' ? FieldKind::kZeroPadded : FieldKind::kInteger;
  if (is_missing_mark(field) || is_spreadsheet_error(field)) return FieldKind::kMissing;
  if (parse_float(field, '.') || parse_float(field, ',') || parse_bool(field) ||
      parse_time(field) || is_vector(field))
    return FieldKind::kNumber;
  // Allow a few non-ASCII bytes for currency signs and wide spaces. More suggest a word.
  const auto wide =
      std::ranges::count_if(field, [](char c) { return static_cast<uint8_t>(c) > 127; });
  const bool has_letter = std::ranges::any_of(
      field, [](char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); });
  const bool like = !has_letter && wide <= 6 && std::ranges::any_of(field, is_digit);
  return like || is_spelt_date(field) || has_time_of_day(field) ? FieldKind::kNumberLike
                                                                : FieldKind::kWord;
}

}  // namespace graphfeed
