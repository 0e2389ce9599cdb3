#include "graphfeed/partitioner/csv_reader.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

// A line that starts with one is a row, not a comment.
bool is_spreadsheet_error(std::string_view line) {
  constexpr std::array kErrors{"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return std::ranges::any_of(kErrors, [&](const char* error) { return line.starts_with(error); });
}

using Fields = std::vector<std::string_view>;

char separator_of(std::string_view line) {
  for (const char separator : {'\t', ';'}) {
    if (trim(line).find(separator) != line.npos) return separator;
  }
  return ',';
}

void split(std::string_view line, char separator, Fields& fields) {
  fields.clear();
  for (size_t start = 0; start <= line.size();) {
    const size_t end = std::min(line.find(separator, start), line.size());
    std::string_view field = trim(line.substr(start, end - start));
    if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"')) {
      field = trim(field.substr(1, field.size() - 2));
    }
    fields.push_back(field);
    start = end + 1;
  }
}

template <typename Number>
std::optional<Number> parse_number(std::string_view field) {
  if (field.starts_with('+')) field.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(field.begin(), field.end(), number);
  return error == std::errc() && end == field.end() ? std::optional(number) : std::nullopt;
}

std::optional<bool> parse_bool(std::string_view field) {
  const std::string lower = lower_case(field);
  return lower == "true" || lower == "false" ? std::optional(lower == "true") : std::nullopt;
}

// Anything that starts like a number counts, so that a damaged first row is an error and is not
// dropped as a header.
bool looks_like_value(std::string_view field) {
  return field.find_first_of("0123456789+-.#") == 0 || parse_number<double>(field) ||
         parse_bool(field);
}

// Such an integer is more likely an ID or a time than a measurement, so rounding would spoil it.
float exact_float(int64_t integer) {
  const auto number = static_cast<float>(integer);
  if (static_cast<long double>(number) != static_cast<long double>(integer)) {
    refuse("the file has fractions, so it is float32, which cannot hold {}; use a .npy file",
           integer);
  }
  return number;
}

// Collects values in the narrowest of bool, int64 and float32 that holds them.
class Values {
 public:
  explicit Values(CsvValues allowed) : allowed_(allowed) {}

  void add(std::string_view field) {
    if (const auto integer = parse_number<int64_t>(field)) {
      if (dtype_ == DType::kFloat32) return floats_.push_back(exact_float(*integer));
      become(DType::kInt64, field);
      return integers_.push_back(*integer);
    }
    if (allowed_ == CsvValues::kIntegers || field.find_first_not_of("0123456789+-") == field.npos) {
      if (field.empty()) refuse("a value is missing");
      refuse("{} is not a 64-bit integer{}", quote(field), separator_hint(field));
    }
    if (const auto number = parse_number<double>(field)) {
      become(DType::kFloat32, field);
      floats_.push_back(static_cast<float>(*number));
      if (std::isinf(floats_.back()) && !std::isinf(*number)) {
        refuse("{} is too large for float32; use a .npy file", quote(field));
      }
      return;
    }
    const auto truth = parse_bool(field);
    if (!truth) refuse("{} is not a number{}", quote(field), separator_hint(field));
    become(DType::kBool, field);
    bools_.push_back(*truth);
  }

  Array take(std::vector<int64_t> shape) {
    if (dtype_ == DType::kBool) return make_array(*dtype_, std::move(bools_), std::move(shape));
    if (dtype_ == DType::kFloat32) return make_array(*dtype_, std::move(floats_), std::move(shape));
    return make_array(DType::kInt64, std::move(integers_), std::move(shape));
  }

 private:
  static const char* separator_hint(std::string_view field) {
    return field.find_first_of("\t;, |") == field.npos
               ? ""
               : "; columns must be separated by commas, tabs or semicolons, the same on every "
                 "line";
  }

  void become(DType dtype, std::string_view field) {
    if (dtype_ == dtype) return;
    if (dtype_ == DType::kBool || (dtype_ && dtype == DType::kBool)) {
      refuse("{} mixes numbers with true and false", quote(field));
    }
    std::ranges::transform(integers_, std::back_inserter(floats_), exact_float);
    integers_ = {};
    dtype_ = dtype;
  }

  CsvValues allowed_;
  std::optional<DType> dtype_;
  std::vector<uint8_t> bools_;
  std::vector<int64_t> integers_;
  std::vector<float> floats_;
};

std::vector<std::string> header_of(const Fields& fields) {
  std::vector<std::string> names;
  std::ranges::transform(fields, std::back_inserter(names), lower_case);
  return names;
}

bool counts_from_zero(const Fields& fields) {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i] != std::to_string(i)) return false;
  }
  return true;
}

}  // namespace

CsvTable read_csv(std::string_view text, CsvValues allowed) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.substr(0, 1024).find('\0') != text.npos) {
    refuse("it is neither a .npy file nor CSV in UTF-8; if it is compressed, unpack it first");
  }
  const char line_end = text.find('\n') == text.npos ? '\r' : '\n';
  CsvTable table;
  Values values(allowed);
  Fields fields;
  int64_t rows = 0;
  int64_t columns = 0;
  char separator = ',';
  bool trailing_separator = false;
  std::string_view last_comment;
  for (uint64_t line_number = 1; !text.empty(); ++line_number) {
    const size_t length = std::min(text.find(line_end), text.size());
    const std::string_view line = text.substr(0, length);
    text.remove_prefix(std::min(length + 1, text.size()));
    if (trim(line).empty()) continue;
    if (trim(line).starts_with('#') && (rows == 0 || trim(line).starts_with("# ")) &&
        !is_spreadsheet_error(trim(line))) {
      if (columns == 0) last_comment = trim(line).substr(1);
      continue;
    }
    if (columns == 0) separator = separator_of(line);
    split(line, separator, fields);
    if (columns == 0) trailing_separator = fields.size() > 1 && fields.back().empty();
    if (trailing_separator && fields.back().empty()) fields.pop_back();
    // In a file of features, leaving a row out would move every later one to another node.
    const bool blank = std::ranges::all_of(fields, &std::string_view::empty);
    if (blank &&
        (allowed == CsvValues::kIntegers || text.find_first_not_of(",;\t\r\n ") == text.npos))
      continue;
    if (columns == 0) {
      columns = std::ssize(fields);
      table.numbered_first_row = counts_from_zero(fields);
      if (std::ranges::none_of(fields, looks_like_value)) {
        table.header = header_of(fields);
        continue;
      }
      // numpy.savetxt writes the header as a comment.
      Fields names;
      split(last_comment, separator, names);
      if (columns > 1 && names.size() == fields.size()) table.header = header_of(names);
    }
    try {
      if (std::ssize(fields) != columns) {
        refuse("it has {} columns, and the first line has {}", fields.size(), columns);
      }
      for (const std::string_view field : fields) values.add(field);
    } catch (const Error& error) {
      throw error.within(std::format("line {}", line_number));
    }
    ++rows;
  }
  if (columns == 0) refuse("it is empty");
  table.values = values.take({rows, columns});
  return table;
}

}  // namespace graphfeed
