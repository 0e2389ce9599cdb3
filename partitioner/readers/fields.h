#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// What one field of a text file says.
namespace graphfeed {

enum class FieldKind {
  kMissing,     // Empty, "NA", "#N/A" and their like.
  kInteger,     // Of any size.
  kZeroPadded,  // "007".
  kNumber,      // With a point or a comma; or true, false or a date.
  kNumberLike,  // Digits and marks that are none of those, such as "1,234.5" or "01/02/2024".
  kWord,
};

FieldKind kind_of_field(std::string_view field);

std::optional<int64_t> parse_integer(std::string_view field);
std::optional<double> parse_float(std::string_view field, char decimal);
std::optional<bool> parse_bool(std::string_view field);
// ISO 8601, as seconds since 1970. With no zone it is UTC.
std::optional<double> parse_time(std::string_view field);

// "12.0" or "1.2e1", but not "1.2e9", whose last digits a spreadsheet may have rounded away.
std::optional<int64_t> parse_whole_float(std::string_view field, char decimal);

// Empty, "NA", "NULL" and their like.
bool is_missing_mark(std::string_view field);
bool is_spreadsheet_error(std::string_view text);

}  // namespace graphfeed
