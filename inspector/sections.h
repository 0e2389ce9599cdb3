#pragma once

#include <string>
#include <vector>

namespace graphfeed {

using TableRow = std::vector<std::string>;

// A table that both the terminal and the page can show. Its text is not yet escaped for either.
struct Section {
  std::string alignment;  // For each column, '<' or '>'.
  TableRow header;        // Empty for a list of names and values.
  std::vector<TableRow> rows;
};

// Renders the sections with blank lines between them, and leaves out those without rows.
std::string as_text(const std::vector<Section>& sections);

}  // namespace graphfeed
