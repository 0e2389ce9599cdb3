#include "graphfeed/partitioner/readers/table_use.h"

#include <algorithm>
#include <list>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow_readers.h"
#include "graphfeed/partitioner/readers/column_names.h"

namespace graphfeed {
namespace {

// Categories are kept in the manifest, which every process reads.
constexpr uint64_t kMostCategoryBytes = kMiB;

template <typename Value>
std::optional<Value> find_option(const std::map<std::string, Value>& options,
                                 const std::string& column, const std::string& feature) {
  const auto found = options.contains(column) ? options.find(column) : options.find(feature);
  return found == options.end() ? std::nullopt : std::optional(found->second);
}

void warn_of_lookalikes(const StringNumbering& strings, const std::string& what,
                        const Workspace& workspace) {
  const auto compose = [](std::string_view text) { return arrow_readers().compose(text); };
  if (const std::optional<std::string> twice = strings.find_lookalike(compose)) {
    workspace.warn(std::format(
        "{} is among {} in two of Unicode's forms, which look alike and are kept apart; if they "
        "mean the same, normalize the text to NFC",
        quote(*twice), what));
  }
}

void warn_of_spellings(const std::vector<std::string>& categories, const std::string& what,
                       const Workspace& workspace) {
  std::map<std::string, std::string> by_plain_form;
  for (const std::string& text : categories) {
    std::string plain = lower_case(trim(text));
    if (plain.ends_with('.')) plain.pop_back();
    const auto [other, is_new] = by_plain_form.emplace(plain, text);
    if (is_new || plain.size() < 2) continue;
    return workspace.warn(std::format("{} has both {} and {}, which are two categories", what,
                                      quote(other->second), quote(text)));
  }
}

int64_t integer_at(const Rows& rows, uint64_t row) {
  int64_t value = 0;
  cast(rows, DType::kInt64).read(row, 1, &value);
  return value;
}

}  // namespace

void IdColumns::settle(const Workspace& workspace) {
  if (kind ? kind == IdKind::kString : !sign_of_strings.empty()) strings.emplace(workspace);
  if (kind) return;
  if (strings) strings->doubt_missing_marks();
  if (sign_of_strings.ends_with(kSignOfHashes)) {
    return workspace.warn(
        std::format("the {} IDs become strings of their digits, because {}; --ids settles it", noun,
                    sign_of_strings));
  }
  workspace.note(
      strings ? std::format("{} IDs: strings, because {} (--ids overrides)", noun, sign_of_strings)
              : noun + " IDs: integers");
}

std::optional<StringsInput> IdColumns::finish(const Workspace& workspace) {
  if (!strings) return std::nullopt;
  warn_of_lookalikes(*strings, "the " + noun + " IDs", workspace);
  return strings->finish();
}

TableUse::TableUse(std::unique_ptr<InputTable> table, ColumnRoles roles,
                   std::vector<IdColumns*> ids, ReadingOptions options)
    : table_(std::move(table)),
      roles_(std::move(roles)),
      ids_(std::move(ids)),
      options_(std::move(options)) {
  table_->rows_go_by_position = roles_.ids.empty();
  table_->checks_spacers = !options_.features;
  if (roles_.ids.empty() && (options_.drops_dangling || options_.drops_repeated))
    refuse("{} has no IDs, so none of its rows can be dropped", table_->label);
  for (size_t i = 0; i < roles_.ids.size(); ++i) {
    if (!ids_[i] || ids_[i]->kind || !ids_[i]->sign_of_strings.empty()) continue;
    const size_t column = roles_.ids[i];
    const std::string sign =
        table_->columns[column].is_text ? "text" : table_->sign_of_strings(column);
    if (!sign.empty()) {
      ids_[i]->sign_of_strings =
          std::format("{} of {} has {}", column_label(*table_, column), table_->label, sign);
    }
  }
  std::set<std::string> used;
  take_options(options_.of_columns, used);
  for (const std::string& label : options_.of_columns.labels()) {
    if (!used.contains(label))
      refuse("{}: {} names none of its features' columns", table_->label, label);
  }
}

void TableUse::take_options(const ColumnOptions& options, std::set<std::string>& used) {
  std::set<std::string> names;
  for (const FeatureColumns& feature : roles_.features) {
    names.insert(feature.name);
    for (const size_t column : feature.columns) names.insert(table_->columns[column].name);
  }
  if (roles_.relation) names.insert(table_->columns[*roles_.relation].name);
  ColumnOptions own = options;
  const auto is_foreign = [&](const auto& entry) { return !names.contains(entry.first); };
  std::erase_if(own.fill, is_foreign);
  std::erase_if(own.time_format, is_foreign);
  std::erase_if(own.time_unit, is_foreign);
  for (const std::string& label : own.labels()) used.insert(label);
  of_columns_.fill.merge(own.fill);
  of_columns_.time_format.merge(own.time_format);
  of_columns_.time_unit.merge(own.time_unit);
}

bool TableUse::drops_dangling() const {
  const auto asks = [](const IdColumns* ids) { return ids && ids->drops_dangling; };
  return options_.drops_dangling || (!roles_.ids.empty() && std::ranges::any_of(ids_, asks));
}

ColumnRequest TableUse::request_for(const FeatureColumns& feature) const {
  ColumnRequest request{.marks_missing = is_label_name(feature.name),
                        .missing_marks = options_.missing};
  for (const size_t column : feature.columns) {
    const std::string& name = table_->columns[column].name;
    request.columns.push_back(
        {column, find_option(of_columns_.fill, name, feature.name),
         find_option(of_columns_.time_format, name, feature.name).value_or("")});
  }
  for (const ColumnChoice& column : request.columns) {
    if (!table_->columns[column.position].is_text || !column.time_format.empty()) continue;
    if (request.columns.size() > 1) {
      refuse(
          "{}: {} has text, whose categories cannot be grouped with other columns into {}; make it "
          "a feature of its own",
          table_->label, column_label(*table_, column.position), quote(feature.name));
    }
    request.as = ReadAs::kCategories;
  }
  return request;
}

FeatureInput TableUse::to_feature(const FeatureColumns& columns, const ColumnRequest& request,
                                  Cells cells, Workspace& workspace) const {
  const std::string what = std::format("{}: {}", table_->label, quote(columns.name));
  FeatureInput feature{.name = columns.name, .may_have_header = table_->numbered_first_row};
  if (StringNumbering* strings = request.strings) {
    for (const char* mark : {"NA", "N/A", "NULL", "null", "nan", "NaN", "\\N"}) {
      if (!strings->find(mark)) continue;
      workspace.warn(
          std::format("{} has the category {}; if that marks a missing value, give "
                      "--missing or missing= with it",
                      what, quote(mark)));
    }
    warn_of_lookalikes(*strings, "the categories of " + quote(columns.name), workspace);
    feature.rows = strings->renumbered(cells.rows);
    feature.categories = to_vector(strings->finish(), workspace);
    feature.is_blank = feature.categories.empty() && feature.rows.count() > 0;
    warn_of_spellings(feature.categories, what, workspace);
    return feature;
  }
  if (cells.is_blank && columns.is_optional) {
    feature.rows = cells.rows;
    feature.is_blank = true;
    return feature;
  }
  const std::optional<TimeUnit> declared =
      find_option(of_columns_.time_unit, table_->columns[columns.columns[0]].name, columns.name);
  const bool are_labels = cells.missing_integer != nullptr;
  if (declared) cells.fits_float32 = false;
  const Cells settled = settle(cells, request);
  if (declared && settled.unit && declared != settled.unit)
    refuse("{} has times in {}, and time_unit is only for plain numbers", what,
           name_of(*settled.unit));
  feature.rows = settled.rows;
  feature.time_unit = declared ? declared : settled.unit;
  if (cells.missing > 0) {
    workspace.note(std::format("{} has {} missing values, which become {} (--fill overrides)", what,
                               cells.missing, are_labels ? "-1" : "NaN"));
  }
  if (cells.from_text && settled.unit == TimeUnit::kNanosecond)
    workspace.warn(what +
                   " has digits beyond microseconds, and so counts nanoseconds, and not seconds as "
                   "other times from text do");
  if (!cells.from_text || feature.time_unit) return feature;
  if (feature.rows.dtype == DType::kFloat32) feature.as_written = cells.rows;
  if (feature.rows.dtype == DType::kFloat64) {
    workspace.note(
        what +
        " is float64, because float32 would lose precision in its largest or smallest values "
        "(--store-as overrides)");
  }
  return feature;
}

TableContents TableUse::read(Workspace& workspace, const Adjust& adjust) {
  std::vector<ColumnRequest> requests;
  for (size_t i = 0; i < roles_.ids.size(); ++i) {
    IdColumns* ids = ids_[i];
    requests.push_back({{{roles_.ids[i]}},
                        ReadAs::kIds,
                        ids && ids->strings ? &*ids->strings : nullptr,
                        !ids || ids->kind,
                        options_.drops_dangling || (ids && ids->drops_dangling),
                        options_.missing});
  }
  std::vector<FeatureColumns> features = roles_.features;
  if (roles_.relation) {
    table_->columns[*roles_.relation].is_text = true;
    features.push_back({table_->columns[*roles_.relation].name, {*roles_.relation}});
  }
  std::list<StringNumbering> categories;
  for (const FeatureColumns& feature : features) {
    ColumnRequest& request = requests.emplace_back(request_for(feature));
    if (request.as != ReadAs::kCategories) continue;
    request.strings = &categories.emplace_back(
        workspace, kMostCategoryBytes,
        "the column has too many distinct texts for a feature; to leave it out, choose the others "
        "with --features or features=");
  }

  table_->scratch = workspace.scratch_file();
  std::vector<Cells> cells = table_->read(requests, workspace);
  for (size_t at = roles_.ids.size(); adjust && at < cells.size(); ++at) {
    if (requests[at].as == ReadAs::kValues) adjust(at - roles_.ids.size(), cells[at]);
  }
  warn_of_odd_rows(cells, workspace);
  TableContents contents;
  for (size_t i = 0; i < roles_.ids.size(); ++i) {
    const StringNumbering* strings = requests[i].strings;
    contents.ids.push_back(strings ? strings->renumbered(cells[i].rows) : cells[i].rows);
  }
  for (size_t i = 0, at = roles_.ids.size(); i < features.size(); ++i, ++at) {
    Cells own = cells[at];
    if (table_->declared.weights == DTypeKind::kFloat) own.rows = cast(own.rows, DType::kFloat64);
    if (table_->declared.weights == DTypeKind::kSigned && !is_integer(own.rows.dtype))
      refuse("{} declares integers, and has fractions", table_->label);
    contents.features.push_back(to_feature(features[i], requests[at], own, workspace));
  }
  if (roles_.relation) {
    contents.relations = contents.features.back();
    contents.features.pop_back();
  }
  workspace.note(describe(contents));
  return contents;
}

void TableUse::warn_of_odd_rows(const std::vector<Cells>& cells, const Workspace& workspace) const {
  if (roles_.ids.empty()) return;
  if (cells[0].rows.count() == 0) return workspace.warn(table_->label + " has no rows");
  const Rows& ids = cells[0].rows;
  if (table_->numbered_first_row) {
    workspace.warn(std::format(
        "{} is read as a row, though it is also what pandas writes above unnamed columns; to "
        "settle it, give --header FILE=yes or FILE=no",
        ids.where(0)));
  }
  if (!ids_[0] || !ids_[0]->strings) return;
  const int64_t last = integer_at(ids, ids.count() - 1);
  for (const char* word :
       {"Total", "Totals", "Grand Total", "Grand total", "Subtotal", "Sum", "Average"}) {
    std::string upper = word;
    std::ranges::transform(upper, upper.begin(), toupper);
    for (const std::string& form :
         {std::string(word), word + std::string(":"), lower_case(word), upper}) {
      if (ids_[0]->strings->find(form) != last) continue;
      workspace.warn(
          std::format("{} at {} becomes a node; if it is a spreadsheet's total, remove "
                      "that row",
                      quote(form), ids.where(ids.count() - 1)));
    }
  }
}

void TableUse::check_header() const {
  if (!table_->header_was_inferred || table_->columns.size() != 1 || roles_.ids.empty()) return;
  const std::string& name = table_->columns[0].name;
  if (!ids_[0] || !ids_[0]->strings || !ids_[0]->strings->find(name)) return;
  refuse("{}: {} at its top could be a header or a {}; give --header FILE=yes or --header FILE=no",
         table_->label, quote(name), ids_[0]->noun);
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
    const bool is_kept = std::ranges::any_of(contents.features, [&](const FeatureInput& read) {
      return read.name == feature.name && !(read.is_blank && feature.is_optional);
    });
    for (const size_t column : feature.columns) used[column] = used[column] || is_kept;
  }
  if (roles_.relation) {
    used[*roles_.relation] = true;
    line += "; relations in " + column_label(*table_, *roles_.relation);
  }
  std::vector<std::string> unused;
  for (size_t column = 0; column < used.size(); ++column) {
    if (!used[column]) unused.push_back(std::to_string(column + 1));
  }
  return unused.empty() ? line : line + "; left out column " + join(unused);
}

}  // namespace graphfeed
