#include "graphfeed/partitioner/readers/column_lists.h"

#include <algorithm>
#include <cstring>

#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

Meaning meaning_at(const InputTable& table, size_t column) {
  const std::string& name = table.columns[column].name;
  return name.empty() && column == 0 && table.has_names() ? Meaning::kRowNumber : meaning_of(name);
}

Columns kept_columns(const InputTable& table) {
  Columns kept;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    const TableColumn& each = table.columns[column];
    const Meaning own = meaning_at(table, column);
    const bool is_needed =
        (own == Meaning::kId || own == Meaning::kSource || own == Meaning::kDestination) &&
        std::ranges::none_of(kept, [&](size_t other) { return meaning_at(table, other) == own; });
    if (each.name != "-" && !each.is_spacer &&
        (!each.is_added || (each.is_folder_key ? is_needed : own == Meaning::kRowNumber)))
      kept.push_back(column);
  }
  if (kept.empty()) refuse("{}: every column is left out", table.label);
  return kept;
}

std::optional<size_t> named_after(const InputTable& table, Columns columns,
                                  const std::string& type) {
  std::erase_if(columns,
                [&](size_t column) { return !is_named_after(table.columns[column].name, type); });
  return columns.size() == 1 ? std::optional(columns[0]) : std::nullopt;
}

Columns meaning(const InputTable& table, Columns columns, Meaning wanted) {
  std::erase_if(columns, [&](size_t column) { return meaning_at(table, column) != wanted; });
  return columns;
}

Columns without(const InputTable& table, Columns columns, Meaning unwanted) {
  std::erase_if(columns, [&](size_t column) { return meaning_at(table, column) == unwanted; });
  return columns;
}

size_t find_column(const InputTable& table, const std::string& wanted) {
  std::vector<std::string> names;
  for (const TableColumn& column : table.columns) {
    if (column.name == wanted) return names.size();
    names.push_back(column.name.empty() ? std::to_string(names.size() + 1) : quote(column.name));
  }
  const auto number = number_from<int64_t>(wanted);
  if (number >= 1 && number <= std::ssize(names)) return *number - 1;
  refuse("{} has no column {} (valid: {})", table.label, quote(wanted), join(names));
}

Columns find_columns(const InputTable& table, const std::vector<std::string>& wanted) {
  Columns found;
  for (const std::string& name : wanted) {
    const size_t before = found.size();
    for (size_t column = 0; column < table.columns.size(); ++column) {
      const std::string& own = table.columns[column].name;
      if (own == name || (name.ends_with('*') && own.starts_with(name.substr(0, name.size() - 1))))
        found.push_back(column);
    }
    // Sort the matches by name, so that the result does not depend on the order of the columns.
    std::stable_sort(
        found.begin() + static_cast<ptrdiff_t>(before), found.end(), [&](size_t a, size_t b) {
          return strverscmp(table.columns[a].name.c_str(), table.columns[b].name.c_str()) < 0;
        });
    if (found.size() == before) found.push_back(find_column(table, name));
  }
  return found;
}

std::string column_label(const InputTable& table, size_t column) {
  const std::string& name = table.columns[column].name;
  return "column " + (name.empty() ? std::to_string(column + 1) : quote(name));
}

}  // namespace graphfeed
