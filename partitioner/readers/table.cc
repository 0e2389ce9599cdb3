#include "graphfeed/partitioner/readers/table.h"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/array_table.h"
#include "graphfeed/partitioner/readers/fields.h"
#include "graphfeed/partitioner/readers/parquet_table.h"
#include "graphfeed/partitioner/readers/text_table.h"

namespace graphfeed {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<Table> open_file(const std::string& path, Purpose purpose,
                                 const TableOptions& options, const Table* first,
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

// Later files may order their columns otherwise, if they name them.
class JoinedTable : public Table {
 public:
  explicit JoinedTable(std::vector<std::unique_ptr<Table>> parts) : parts_(std::move(parts)) {
    const Table& first = *parts_.front();
    label = std::format("{} and {} more", first.label, parts_.size() - 1);
    form = first.form;
    columns = first.columns;
    declared = first.declared;
    numbered_first_row = first.numbered_first_row;
    for (const auto& part : parts_) {
      if (part->declared.sources || part->declared.symmetric != declared.symmetric)
        refuse("{} declares a whole graph, and so cannot be joined with other files", part->label);
      positions_.push_back(match_columns(first, *part));
      for (size_t i = 0; i < columns.size(); ++i)
        columns[i].has_leading_zeros |= part->columns[positions_.back()[i]].has_leading_zeros;
    }
  }

  std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                          Workspace& workspace) override {
    std::vector<std::vector<Cells>> pieces(requests.size());
    for (size_t part = 0; part < parts_.size(); ++part) {
      std::vector<ColumnRequest> own = requests;
      for (ColumnRequest& request : own) {
        for (size_t& column : request.columns) column = positions_[part][column];
      }
      parts_[part]->rows_go_by_position = rows_go_by_position;
      const std::vector<Cells> cells = parts_[part]->read(own, workspace);
      for (size_t i = 0; i < cells.size(); ++i) pieces[i].push_back(cells[i]);
    }
    std::vector<Cells> joined(pieces.size());
    std::ranges::transform(pieces, joined.begin(), join_cells);
    return joined;
  }

 private:
  static std::vector<size_t> match_columns(const Table& first, const Table& other) {
    if (other.columns.size() != first.columns.size()) {
      refuse("{} has {} columns, and {} has {}", other.label, other.columns.size(), first.label,
             first.columns.size());
    }
    std::vector<size_t> positions;
    for (const TableColumn& column : first.columns) {
      size_t position = positions.size();
      if (first.has_names() && other.has_names() && other.columns[position].name != column.name) {
        position = std::ranges::find(other.columns, column.name, &TableColumn::name) -
                   other.columns.begin();
      }
      if (position == other.columns.size() || std::ranges::count(positions, position) > 0)
        refuse("{} has no column {}, which {} has", other.label, quote(column.name), first.label);
      positions.push_back(position);
    }
    return positions;
  }

  std::vector<std::unique_ptr<Table>> parts_;
  std::vector<std::vector<size_t>> positions_;  // Per part, where it has each column.
};

void rename_columns(Table& table, const std::vector<std::string>& given) {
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
  for (size_t i = 0; i < width; ++i) table.columns[i].name = names[i];
}

}  // namespace

bool Table::has_names() const {
  return std::ranges::any_of(columns,
                             [](const TableColumn& column) { return !column.name.empty(); });
}

Cells join_cells(const std::vector<Cells>& parts) {
  Cells joined{.from_text = true};
  std::vector<Rows> filled;
  for (const Cells& part : parts) {
    if (part.rows.count() == 0) continue;
    filled.push_back(part.rows);
    joined.from_text &= part.from_text;
    joined.fits_float32 &= part.fits_float32;
    joined.fits_float64 &= part.fits_float64;
  }
  if (filled.empty()) return parts.front();
  const bool fractions = std::ranges::count(filled, DType::kFloat64, &Rows::dtype) > 0;
  for (Rows& rows : filled) {
    if (!is_integer(rows.dtype) || !joined.from_text) continue;
    if (fractions && !joined.fits_float64)
      refuse("the column at {} has both fractions and integers over 2^53", rows.where(0));
    rows = cast(rows, fractions ? DType::kFloat64 : DType::kInt64);
  }
  joined.rows = concatenate(std::move(filled));
  return joined;
}

Rows settle_dtype(const Cells& cells) {
  const bool narrow = cells.from_text && cells.rows.dtype == DType::kFloat64 && cells.fits_float32;
  return narrow ? cast(cells.rows, DType::kFloat32) : cells.rows;
}

std::vector<std::string> expand_path(const std::string& path) {
  std::vector<std::string> paths;
  std::error_code unreadable;
  if (fs::is_directory(path, unreadable)) {
    // Spark and Hadoop leave such files as _SUCCESS and .part-0.crc.
    for (const auto& entry : fs::directory_iterator(path)) {
      if (entry.path().filename().string().find_first_of("._") != 0) paths.push_back(entry.path());
    }
    if (paths.empty()) refuse("the folder {} has no files", quote(path));
  } else if (glob_t found{}; !fs::exists(path, unreadable)) {
    if (glob(path.c_str(), GLOB_NOSORT, nullptr, &found) == 0)
      paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
  }
  std::ranges::sort(
      paths, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return paths.empty() ? std::vector{path} : paths;
}

std::unique_ptr<Table> open_table(const TableFiles& files, Purpose purpose, Workspace& workspace) {
  std::vector<std::unique_ptr<Table>> parts;
  for (const std::string& given : files.paths) {
    for (const std::string& path : expand_path(given)) {
      auto part = open_file(path, purpose, files.options, parts.empty() ? nullptr : parts[0].get(),
                            workspace);
      if (!part->columns.empty()) parts.push_back(std::move(part));
    }
  }
  if (parts.empty()) refuse("{}: it is empty", quote(files.paths.front()));
  auto table =
      parts.size() == 1 ? std::move(parts[0]) : std::make_unique<JoinedTable>(std::move(parts));
  if (!files.options.columns.empty()) rename_columns(*table, files.options.columns);
  return table;
}

}  // namespace graphfeed
