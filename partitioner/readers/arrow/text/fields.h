#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Parses and classifies single fields of a text file.
namespace graphfeed {

enum class FieldKind {
  kMissing,     // Empty, "NA", "#N/A" and their like.
  kInteger,     // Of any size.
  kZeroPadded,  // "007".
  kNumber,      // With a point or a comma; or true, false, a date or a vector.
  kNumberLike,  // Digits and marks that are none of those, such as "1,234.5" or "01/02/2024".
  kWord,
};

FieldKind kind_of_field(std::string_view field);

std::optional<int64_t> parse_integer(std::string_view field);
std::optional<double> parse_float(std::string_view field, char decimal);
std::optional<bool> parse_bool(std::string_view field);

// A time since the Unix epoch.
struct Instant {
  int64_t seconds;
  int64_t nanoseconds;
};
// ISO 8601. With no zone it is UTC.
std::optional<Instant> parse_time(std::string_view field);
// Parses as strptime does, plus "%f" for a fraction of a second. "%Z" takes only "UTC" and "GMT".
std::optional<Instant> parse_time(std::string_view field, const std::string& format);

// Accepts "12.0" or "1.2e1", but not "1.2e9", whose last digits a spreadsheet may have rounded
// away.
std::optional<int64_t> parse_whole_float(std::string_view field, char decimal);

// The items of "[1, 2]" or "0.5 0.25". Empty if the field is not a vector or could be one number,
// as "1,5" and "1 500" could. If `decimal` is a point, "1,5" is a vector.
std::vector<std::string_view> split_vector(std::string_view field, std::optional<char> decimal);
// Whether the field is a vector of numbers.
bool is_vector(std::string_view field);

// True for dates such as "01/02/2024" or "14 Apr 2021", which need a time format.
bool is_date_like(std::string_view field);
// True for a 64-bit integer that is neither a valid node ID nor a marker such as -1.
bool is_hash_text(std::string_view field);
bool is_spreadsheet_error(std::string_view text);

}  // namespace graphfeed
