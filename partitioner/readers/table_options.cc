#include <map>

#include "graphfeed/common/error.h"
#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/table.h"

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

}  // namespace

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
  } else {
    return false;
  }
  return true;
}

}  // namespace graphfeed
