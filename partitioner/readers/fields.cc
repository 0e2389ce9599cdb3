#include "graphfeed/partitioner/readers/fields.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <string>

#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

template <typename Number>
std::optional<Number> parse_number(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  return number_from<Number>(field);
}

// Takes `pattern` from the front, where each 0 stands for a digit, and returns the digits' value.
std::optional<int> take(std::string_view& text, std::string_view pattern) {
  if (text.size() < pattern.size()) return std::nullopt;
  int value = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '0' ? !is_digit(text[i]) : text[i] != pattern[i]) return std::nullopt;
    if (pattern[i] == '0') value = 10 * value + (text[i] - '0');
  }
  text.remove_prefix(pattern.size());
  return value;
}

// Such as "14 Apr 2021", which must not pass for the name of a category.
bool is_spelt_date(std::string_view field) {
  constexpr std::array kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                               "jul", "aug", "sep", "oct", "nov", "dec"};
  const std::string lower = lower_case(field);
  const size_t word = lower.find_first_not_of("0123456789 -/.");
  return word != lower.npos && std::ranges::count_if(field, is_digit) >= 4 &&
         std::ranges::count_if(field, [](char c) { return c == ' ' || c == '-' || c == '/'; }) >=
             2 &&
         std::ranges::any_of(kMonths,
                             [&](const char* month) { return lower.compare(word, 3, month) == 0; });
}

// Such as "1/2/2024 3:04 PM".
bool has_time_of_day(std::string_view field) {
  const size_t colon = field.find(':');
  if (colon == 0 || colon == field.npos || field.find(' ') == field.npos) return false;
  std::string_view minutes = field.substr(colon - 1);
  return take(minutes, "0:00") && std::ranges::count_if(field, is_digit) >= 7;
}

bool is_list_of_numbers(std::string_view field) {
  return field.starts_with('[') && field.find_first_not_of("[] \n,.+-eE0123456789") == field.npos;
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

std::optional<double> parse_time(std::string_view field) {
  using namespace std::chrono;
  const auto digits = take(field, "0000-00-00");
  if (!digits) return std::nullopt;
  const year_month_day date(year(*digits / 10000), month(*digits / 100 % 100), day(*digits % 100));
  if (!date.ok()) return std::nullopt;
  int64_t whole = sys_seconds(sys_days(date)).time_since_epoch().count();
  if (field.empty()) return whole;

  const auto clock = take(field, field.front() == 'T' ? "T00:00" : " 00:00");
  const int second = take(field, ":00").value_or(0);
  if (!clock || *clock / 100 > 23 || *clock % 100 > 59 || second > 60) return std::nullopt;
  whole += *clock / 100 * 3600 + *clock % 100 * 60 + second;
  double fraction = 0;
  if (field.starts_with('.')) {
    const size_t length = std::min(field.find_first_not_of(kDigits, 1), field.size());
    fraction = parse_number<double>(field.substr(0, length)).value_or(0);
    field.remove_prefix(length);
  }
  if (field.starts_with('+') || field.starts_with('-')) {
    const int sign = field.front() == '+' ? 1 : -1;
    const auto hours = take(field, sign > 0 ? "+00" : "-00");
    if (!hours) return std::nullopt;
    whole -= sign *
             (*hours * 3600 + 60 * take(field, field.starts_with(':') ? ":00" : "00").value_or(0));
  }
  if (!field.empty() && field != "Z" && field != " UTC") return std::nullopt;
  return static_cast<double>(whole) + fraction;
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

bool is_missing_mark(std::string_view field) {
  constexpr std::array<std::string_view, 10> kMissing{"",    "-",    "?",    "NA",   "N/A",
                                                      "n/a", "null", "NULL", "None", "\\N"};
  return std::ranges::count(kMissing, field) > 0;
}

FieldKind kind_of_field(std::string_view field) {
  const bool has_sign = field.starts_with('-') || field.starts_with('+');
  if (field.size() > (has_sign ? 1 : 0) &&
      std::ranges::all_of(field.substr(has_sign ? 1 : 0), is_digit))
    return field.size() > 1 && field.front() == '0' ? FieldKind::kZeroPadded : FieldKind::kInteger;
  if (is_missing_mark(field) || is_spreadsheet_error(field)) return FieldKind::kMissing;
  if (parse_float(field, '.') || parse_float(field, ',') || parse_bool(field) || parse_time(field))
    return FieldKind::kNumber;
  // Signs of currencies and wide spaces are not ASCII, but neither are most of the world's letters.
  const auto wide =
      std::ranges::count_if(field, [](char c) { return static_cast<uint8_t>(c) > 127; });
  const bool has_letter = std::ranges::any_of(
      field, [](char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); });
  const bool like = !has_letter && wide <= 6 && std::ranges::any_of(field, is_digit);
  return like || is_spelt_date(field) || has_time_of_day(field) || is_list_of_numbers(field)
             ? FieldKind::kNumberLike
             : FieldKind::kWord;
}

}  // namespace graphfeed
