#include "graphfeed/partitioner/readers/table.h"

#include <algorithm>
#include <utility>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/paths.h"
#include "graphfeed/partitioner/readers/array_table.h"
#include "graphfeed/partitioner/readers/fields.h"
#include "graphfeed/partitioner/readers/joined_table.h"
#include "graphfeed/partitioner/readers/parquet_table.h"
#include "graphfeed/partitioner/readers/text_table.h"

namespace graphfeed {
namespace {

std::unique_ptr<InputTable> open_file(const std::string& path, Purpose purpose,
                                      const ReadingOptions& options, const InputTable* first,
                                      Workspace& workspace) {
  const std::string start = open_input(path)->read_text(0, 6);
  auto table = within(quote(path), [&] {
    if (start.starts_with("\x93NUMPY")) return open_npy_table(path, purpose);
    if (start.starts_with("PK\x03\x04"))
      return open_npz_table(path, purpose, options.member, workspace);
    if (start.starts_with("PAR1\x15")) return open_parquet_table(path);
    return open_text_table(path, purpose, options, first);
  });
  table->label = quote(path);
  return table;
}

void rename_columns(InputTable& table, const std::vector<std::string>& given) {
  const size_t width = table.columns.size();
  std::vector<std::string> names;
  for (const std::string& name : given) {
    const size_t star = name.rfind('*');
    const size_t rest = width - std::min(width, names.size() + (&given.back() - &name));
    const auto repeats = star == name.npos         ? 1
                         : star + 1 == name.size() ? static_cast<int64_t>(rest)
                                                   : parse_integer(name.substr(star + 1));
    if (!repeats || std::cmp_greater(static_cast<uint64_t>(*repeats), width) || star == 0 ||
        name.empty())
      refuse("{} cannot name some of the {} columns of {}", quote(name), width, table.label);
    names.insert(names.end(), *repeats, std::string(trim(name.substr(0, star))));
  }
  if (names.size() != width)
    refuse("{} has {} columns, and {} names are given", table.label, width, names.size());
  constexpr std::string_view kText = ":text";
  for (size_t i = 0; i < width; ++i) {
    TableColumn& column = table.columns[i];
    const bool as_text = names[i].ends_with(kText);
    column.name = names[i].substr(0, names[i].size() - (as_text ? kText.size() : 0));
    column.is_text |= as_text;
    column.is_spacer &= !as_text;
  }
}

}  // namespace

bool InputTable::has_names() const {
  return std::ranges::any_of(columns,
                             [](const TableColumn& column) { return !column.name.empty(); });
}

std::unique_ptr<InputTable> open_table(const TableFiles& files, Purpose purpose,
                                       Workspace& workspace) {
  std::vector<std::unique_ptr<InputTable>> parts;
  for (const std::string& given : files.paths) {
    for (const std::string& path : expand_path(given)) {
      const ReadingOptions& options =
          files.options_of.contains(path) ? files.options_of.at(path) : files.options;
      auto part =
          open_file(path, purpose, options, parts.empty() ? nullptr : parts[0].get(), workspace);
      if (part->columns.empty()) continue;
      if (options.columns != files.options.columns) rename_columns(*part, options.columns);
      parts.push_back(std::move(part));
    }
  }
  if (parts.empty()) refuse("{}: it is empty", quote(files.paths.front()));
  auto table = join_tables(std::move(parts));
  if (!files.options.columns.empty()) rename_columns(*table, files.options.columns);
  return table;
}

}  // namespace graphfeed
