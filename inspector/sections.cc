#include "graphfeed/inspector/sections.h"

#include <algorithm>

#include "graphfeed/common/escaping.h"
#include "graphfeed/inspector/wording.h"

namespace graphfeed {
namespace {

size_t count_characters(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

std::string as_text(const Section& section) {
  std::vector<TableRow> rows = section.rows;
  if (!section.header.empty()) rows.insert(rows.begin(), section.header);
  std::vector<size_t> widths(section.alignment.size());
  for (TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], count_characters(row[i]));
    }
  }
  std::string text;
  for (const TableRow& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - count_characters(row[i]), ' ');
      line += (section.alignment[i] == '<' ? row[i] + padding : padding + row[i]) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace

std::string as_text(const std::vector<Section>& sections) {
  std::string text;
  for (const Section& section : sections) {
    if (!section.rows.empty()) text += (text.empty() ? "" : "\n") + as_text(section);
  }
  return text;
}

}  // namespace graphfeed
