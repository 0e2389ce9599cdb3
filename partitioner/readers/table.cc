#include "graphfeed/partitioner/readers/table.h"

#include <algorithm>
#include <utility>

#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/array_table.h"
#include "graphfeed/partitioner/readers/arrow_readers.h"
#include "graphfeed/partitioner/readers/joined_table.h"

namespace graphfeed {
namespace {

std::unique_ptr<InputTable> open_file(const TableFile& given, Purpose purpose,
                                      const ReadingOptions& options, const InputTable* first,
                                      Workspace& workspace) {
  const std::string& path = given.path;
  const auto file = open_input(path);
  const std::string start = file->read_text(0, 6);
  auto table = within(quote(path), [&] {
    if (start.starts_with("\x93NUMPY")) return open_npy_table(path, purpose, workspace);
    if (start.starts_with("PK\x03\x04"))
      return open_npz_table(path, purpose, options.member, workspace);
    return arrow_readers().open_file({file, quote(path), purpose, options, first}, workspace);
  });
  table->label = quote(path);
  if (given.keys.empty() || table->columns.empty()) return table;
  return arrow_readers().add_folder_keys(std::move(table), given.keys);
}

void rename_columns(InputTable& table, const std::vector<std::string>& given) {
  const size_t width = std::ranges::count(table.columns, false, &TableColumn::is_added);
  std::vector<std::string> names;
  for (const std::string& name : given) {
    const size_t star = name.rfind('*');
    const size_t rest = width - std::min(width, names.size() + (&given.back() - &name));
    const auto repeats = star == name.npos         ? 1
                         : star + 1 == name.size() ? static_cast<int64_t>(rest)
                                                   : number_from<int64_t>(name.substr(star + 1));
    if (!repeats || std::cmp_greater(static_cast<uint64_t>(*repeats), width) || star == 0 ||
        name.empty())
      refuse("{} cannot name some of the {} columns of {}", quote(name), width, table.label);
    names.insert(names.end(), *repeats, std::string(trim(name.substr(0, star))));
  }
  if (names.size() != width && names.size() != table.columns.size())
    refuse("{} has {} columns, and {} names are given", table.label, width, names.size());
  constexpr std::string_view kText = ":text";
  for (size_t i = 0; i < names.size(); ++i) {
    TableColumn& column = table.columns[i];
    const bool as_text = names[i].ends_with(kText);
    column.name = names[i].substr(0, names[i].size() - (as_text ? kText.size() : 0));
    column.is_text |= as_text;
    column.is_spacer &= !as_text;
  }
}

// A table's columns, without its rows.
class Headings final : public InputTable {
 public:
  explicit Headings(std::unique_ptr<InputTable> table)
      : InputTable(*table), table_(std::move(table)) {}

  std::vector<Cells> read(const std::vector<ColumnRequest>& requests, Workspace&) override {
    return std::vector<Cells>(requests.size());
  }
  std::string sign_of_strings(size_t column) override { return table_->sign_of_strings(column); }

 private:
  std::unique_ptr<InputTable> table_;
};

std::unique_ptr<InputTable> open_files(const TableFiles& files, Purpose purpose,
                                       Workspace& workspace) {
  std::vector<std::unique_ptr<InputTable>> parts;
  const auto add = [&](const TableFile& file) {
    const ReadingOptions& options =
        files.options_of.contains(file.path) ? files.options_of.at(file.path) : files.options;
    auto part =
        open_file(file, purpose, options, parts.empty() ? nullptr : parts[0].get(), workspace);
    if (part->columns.empty()) return;
    if (options.columns != files.options.columns) rename_columns(*part, options.columns);
    parts.push_back(std::move(part));
  };
  if (files.model) add(*files.model);
  const bool has_model = !parts.empty();
  std::ranges::for_each(
      files.share ? *files.share
                  : list_table_files(files.paths, files.base, files.has_own_keys, workspace),
      add);
  if (has_model) parts[0] = std::make_unique<Headings>(std::move(parts[0]));
  if (!parts.empty()) return join_tables(std::move(parts));
  if (files.share) return nullptr;
  const std::string label = quote(files.paths.front());
  if (purpose != Purpose::kIdList) refuse("{}: it is empty", label);
  return table_of_array({}, {}, label);
}

}  // namespace

std::unique_ptr<InputTable> open_table(const TableFiles& files, Purpose purpose,
                                       Workspace& workspace) {
  auto table = files.open ? files.open(purpose, workspace) : open_files(files, purpose, workspace);
  if (!table) return nullptr;
  if (table->columns.empty()) refuse("{} has no columns", table->label);
  if (!files.options.columns.empty()) rename_columns(*table, files.options.columns);
  return table;
}

}  // namespace graphfeed
