#include "graphfeed/partitioner/readers/table_options.h"

#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

char parse_separator(const std::string& value) {
  static const std::map<std::string, char> kNamed{{"comma", ','}, {"tab", '\t'},
                                                  {"\\t", '\t'},  {"semicolon", ';'},
                                                  {"space", ' '}, {"spaces", ' '}};
  if (kNamed.contains(value)) return kNamed.at(value);
  if (value.size() == 1 && !std::isalnum(static_cast<unsigned char>(value[0])) &&
      value.find_first_of("\"\r\n.+-") == value.npos) {
    return value[0];
  }
  refuse("the separator is {} (valid: comma, tab, semicolon, spaces, or one other mark)",
         quote(value));
}

bool parse_flag(const std::string& name, const std::string& value) {
  const std::string word = lower_case(value);
  if (word == "yes" || word == "true") return true;
  if (word == "no" || word == "false") return false;
  refuse("{} is {} (valid: yes, no)", name, quote(value));
}

bool parse_drop(const std::string& name, const std::string& value) {
  if (value != "drop" && value != "error")
    refuse("{} is {} (valid: drop, error)", name, quote(value));
  return value == "drop";
}

// Parses a value such as "x:age+income,label".
void add_features(const std::string& value, std::vector<ChosenFeature>& features) {
  if (value == "none") return;
  for (const std::string& each : split(value, ",")) {
    const size_t colon = each.find(':');
    features.push_back({each.substr(0, colon), split(each.substr(colon + 1), "+")});
  }
}

}  // namespace

bool ColumnOptions::set(const std::string& option, const std::string& column,
                        const std::string& value) {
  if (option == "fill") {
    fill[column] = value;
  } else if (option == "time_format") {
    time_format[column] = value;
  } else if (option == "time_unit") {
    const std::optional<TimeUnit> unit = find_time_unit(value);
    if (!unit)
      refuse("the unit of {} is {} (valid: D, s, ms, us, ns)", quote(column), quote(value));
    time_unit[column] = *unit;
  } else {
    return false;
  }
  return true;
}

std::vector<std::string> ColumnOptions::labels() const {
  std::vector<std::string> labels;
  const auto add = [&](const std::string& option, const auto& by_column) {
    for (const auto& entry : by_column) labels.push_back(option + " " + quote(entry.first));
  };
  add("fill", fill);
  add("time_format", time_format);
  add("time_unit", time_unit);
  return labels;
}

bool is_table_option(const std::string& name) {
  static const std::set<std::string> kNames{"id_column", "features", "fill",     "time_format",
                                            "time_unit", "missing",  "dangling", "repeated"};
  return kNames.contains(name);
}

bool ReadingOptions::set(const std::string& name, const std::string& value) {
  if (name == "separator") {
    separator = parse_separator(value);
  } else if (name == "header") {
    header = parse_flag(name, value);
  } else if (name == "quotes") {
    quotes = parse_flag(name, value);
  } else if (name == "skip_rows") {
    skip_rows = number_from<uint64_t>(value);
    if (!skip_rows) refuse("the rows to skip are {} (valid: a whole number)", quote(value));
  } else if (name == "comment") {
    comment = value == "none" ? "" : value;
  } else if (name == "decimal") {
    if (value != "." && value != ",")
      refuse(R"(the decimal mark is {} (valid: ".", ","))", quote(value));
    decimal = value[0];
  } else if (name == "member") {
    member = value;
  } else if (name == "columns") {
    columns = split(value, ",");
  } else if (name == "id_column") {
    id_column = value;
  } else if (name == "features") {
    add_features(value, features ? *features : features.emplace());
  } else if (name == "missing") {
    missing.push_back(value);
  } else if (name == "dangling") {
    drops_dangling = parse_drop(name, value);
  } else if (name == "repeated") {
    drops_repeated = parse_drop(name, value);
  } else if (is_table_option(name)) {
    const size_t colon = value.find(':');
    if (colon == value.npos) refuse("write {} as COLUMN:VALUE, not {}", name, quote(value));
    of_columns.set(name, value.substr(0, colon), value.substr(colon + 1));
  } else {
    return false;
  }
  return true;
}

}  // namespace graphfeed
