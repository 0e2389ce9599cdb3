#include "graphfeed/partitioner/readers/joined_table.h"

#include <algorithm>
#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow_readers.h"

namespace graphfeed {
namespace {

class JoinedTable : public InputTable {
 public:
  explicit JoinedTable(std::vector<std::unique_ptr<InputTable>> parts) : parts_(std::move(parts)) {
    add_absent_columns();
    const InputTable& first = *parts_.front();
    label = std::format("{} and {} more", first.label, parts_.size() - 1);
    form = first.form;
    columns = first.columns;
    declared = first.declared;
    is_text_file = first.is_text_file;
    header_was_inferred = first.header_was_inferred;
    numbered_first_row = first.numbered_first_row;
    for (const auto& part : parts_) {
      if (part->declared.sources || part->declared.symmetric != declared.symmetric)
        refuse("{} declares a whole graph, and so cannot be joined with other files", part->label);
      positions_.push_back(match_columns(first, *part));
      for (size_t i = 0; i < columns.size(); ++i)
        merge(columns[i], part->columns[positions_.back()[i]]);
    }
  }

  std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                          Workspace& workspace) override {
    std::vector<std::vector<Cells>> pieces(requests.size());
    for (size_t part = 0; part < parts_.size(); ++part) {
      std::vector<ColumnRequest> own = requests;
      for (ColumnRequest& request : own) {
        for (ColumnChoice& column : request.columns) {
          column.position = positions_[part][column.position];
          const std::string& name = parts_[part]->columns[column.position].name;
          if (column.fill || !absent_[part].contains(name)) continue;
          refuse(
              "{} has no column {}, which other files of its table have; give --fill or fill= for "
              "it, or choose others with --features or features=",
              parts_[part]->label, quote(name));
        }
      }
      parts_[part]->rows_go_by_position = rows_go_by_position;
      parts_[part]->checks_spacers = checks_spacers;
      parts_[part]->scratch = scratch;
      const std::vector<Cells> cells = parts_[part]->read(own, workspace);
      for (size_t i = 0; i < cells.size(); ++i) pieces[i].push_back(cells[i]);
      if (doubtful_line.empty()) doubtful_line = parts_[part]->doubtful_line;
    }
    std::vector<Cells> joined(pieces.size());
    std::ranges::transform(pieces, joined.begin(), join_cells);
    return joined;
  }

  // Goes by the first few files that have rows. Text files do not count against that limit, since
  // they have already been sampled.
  std::string sign_of_strings(size_t column) override {
    constexpr size_t kMostToOpen = 4;
    size_t opened = 0;
    for (size_t part = 0; part < parts_.size() && opened < kMostToOpen; ++part) {
      const size_t own = positions_[part][column];
      if (!parts_[part]->columns[own].has_values) continue;
      if (std::string sign = parts_[part]->sign_of_strings(own); !sign.empty()) return sign;
      opened += !parts_[part]->is_text_file;
    }
    return "";
  }

 private:
  // A table's schema may have changed between files.
  void add_absent_columns() {
    absent_.resize(parts_.size());
    if (!std::ranges::all_of(parts_, &InputTable::has_names)) return;
    std::vector<std::string> names;
    std::set<std::string> known{""};
    for (const auto& part : parts_) {
      for (const TableColumn& column : part->columns) {
        if (known.insert(column.name).second) names.push_back(column.name);
      }
    }
    for (size_t i = 0; i < parts_.size(); ++i) {
      absent_[i] = known;
      absent_[i].erase("");
      for (const TableColumn& column : parts_[i]->columns) absent_[i].erase(column.name);
      FolderKeys nulls;
      for (const std::string& name : names) {
        if (absent_[i].contains(name)) nulls.emplace_back(name, std::nullopt);
      }
      if (!nulls.empty()) parts_[i] = arrow_readers().add_folder_keys(std::move(parts_[i]), nulls);
    }
  }

  // The first part with rows says what a column holds.
  static void merge(TableColumn& column, const TableColumn& other) {
    if (!column.has_values) column.is_text = other.is_text;
    if (column.is_folder_key) column.is_text |= other.is_text;
    column.is_folder_key &= other.is_folder_key;
    column.has_values |= other.has_values;
    column.is_spacer &= other.is_spacer;
  }

  static std::vector<size_t> match_columns(const InputTable& first, const InputTable& other) {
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

  std::vector<std::unique_ptr<InputTable>> parts_;
  std::vector<std::vector<size_t>> positions_;  // Per part, the position of each column.
  std::vector<std::set<std::string>> absent_;   // Per part, the columns that only others have.
};

}  // namespace

std::unique_ptr<InputTable> join_tables(std::vector<std::unique_ptr<InputTable>> parts) {
  return parts.size() == 1 ? std::move(parts[0]) : std::make_unique<JoinedTable>(std::move(parts));
}

}  // namespace graphfeed
