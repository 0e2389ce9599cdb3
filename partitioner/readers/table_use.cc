#include "graphfeed/partitioner/readers/table_use.h"

#include <algorithm>
#include <list>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/cells.h"

namespace graphfeed {
namespace {

// Categories are kept in the manifest, which every process reads.
constexpr uint64_t kMostCategoryBytes = kMiB;

}  // namespace

void IdColumns::settle(const Workspace& workspace) {
  if (kind ? kind == IdKind::kString : !sign_of_strings.empty()) strings.emplace(workspace);
  if (kind) return;
  if (strings) strings->doubt_missing_marks();
  workspace.note(
      strings ? std::format("{} IDs: strings, because {} (--ids overrides)", noun, sign_of_strings)
              : noun + " IDs: integers");
}

TableUse::TableUse(std::unique_ptr<InputTable> table, ColumnRoles roles,
                   std::vector<IdColumns*> ids)
    : table_(std::move(table)), roles_(std::move(roles)), ids_(std::move(ids)) {
  table_->rows_go_by_position = roles_.ids.empty();
  for (size_t i = 0; i < roles_.ids.size(); ++i) {
    const TableColumn& column = table_->columns[roles_.ids[i]];
    if (!ids_[i] || !ids_[i]->sign_of_strings.empty() ||
        (!column.is_text && !column.has_leading_zeros))
      continue;
    ids_[i]->sign_of_strings =
        std::format("{} of {} has {}", column_label(*table_, roles_.ids[i]), table_->label,
                    column.is_text ? "text" : "leading zeros");
  }
}

TableContents TableUse::read(Workspace& workspace) {
  std::vector<ColumnRequest> requests;
  for (size_t i = 0; i < roles_.ids.size(); ++i) {
    IdColumns* ids = ids_[i];
    requests.push_back({{roles_.ids[i]},
                        ReadAs::kIds,
                        ids && ids->strings ? &*ids->strings : nullptr,
                        !ids || ids->kind});
  }
  std::list<StringNumbering> categories;
  for (const auto& [name, columns] : roles_.features) {
    requests.push_back({columns});
    if (columns.size() > 1 || !table_->columns[columns[0]].is_text) continue;
    requests.back().as = ReadAs::kCategories;
    requests.back().strings = &categories.emplace_back(
        workspace, kMostCategoryBytes,
        column_label(*table_, columns[0]) +
            " has too many distinct texts for a feature; to leave it out, name it - in --columns");
  }

  table_->scratch = workspace.scratch_file();
  const std::vector<Cells> cells = table_->read(requests, workspace);
  TableContents contents;
  for (size_t i = 0; i < requests.size(); ++i) {
    StringNumbering* strings = requests[i].strings;
    const Rows rows = strings ? strings->renumbered(cells[i].rows) : settle_dtype(cells[i]);
    if (i < roles_.ids.size()) {
      contents.ids.push_back(rows);
      continue;
    }
    FeatureInput& feature =
        contents.features.emplace_back(roles_.features[contents.features.size()].name, rows);
    feature.may_have_header = table_->numbered_first_row;
    if (strings) feature.categories = to_vector(strings->finish(), workspace);
    if (cells[i].from_text && rows.dtype == DType::kFloat32) feature.as_written = cells[i].rows;
    if (cells[i].from_text && rows.dtype == DType::kFloat64)
      workspace.note(
          std::format("{}: {} is float64, because float32 would spoil its largest or smallest "
                      "values (--store-as overrides)",
                      table_->label, quote(feature.name)));
  }
  workspace.note(describe(contents));
  return contents;
}

std::string TableUse::describe(const TableContents& contents) const {
  const Rows& any = contents.ids.empty() ? contents.features.front().rows : contents.ids.front();
  std::string line = std::format("{}: {} rows; {}", table_->label, any.count(), table_->form);
  if (table_->columns.size() == 1) return line;
  const auto label = [&](size_t i) { return column_label(*table_, roles_.ids[i]); };
  if (roles_.ids.size() == 1) line += "; IDs in " + label(0);
  if (roles_.ids.size() == 2) line += std::format("; edges from {} to {}", label(0), label(1));
  std::vector<bool> used(table_->columns.size());
  for (const size_t column : roles_.ids) used[column] = true;
  for (const FeatureColumns& feature : roles_.features) {
    for (const size_t column : feature.columns) used[column] = true;
  }
  std::vector<std::string> unused;
  for (size_t column = 0; column < used.size(); ++column) {
    if (!used[column]) unused.push_back(std::to_string(column + 1));
  }
  return unused.empty() ? line : line + "; left out column " + join(unused);
}

}  // namespace graphfeed
