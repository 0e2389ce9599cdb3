#include "graphfeed/partitioner/readers/column_roles.h"

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/edge_ends.h"

namespace graphfeed {
namespace {

// Columns with the same name make a matrix.
ColumnRoles with_features(const InputTable& table, ColumnRoles roles,
                          const ReadingOptions& options) {
  if (options.features) {
    for (const auto& [name, columns] : *options.features)
      roles.features.push_back({name, find_columns(table, columns)});
    return roles;
  }
  for (size_t column = 0; column < table.columns.size(); ++column) {
    std::string name = table.columns[column].name;
    if (name == "-" || (name.empty() && table.columns[column].is_spacer) ||
        (table.columns[column].is_added && table.columns[column].is_index) ||
        meaning_at(table, column) == Meaning::kRowNumber ||
        std::ranges::count(roles.ids, column) > 0 || column == roles.relation)
      continue;
    if (name.empty()) name = std::format("column{}", column + 1);
    auto feature = std::ranges::find(roles.features, name, &FeatureColumns::name);
    if (feature == roles.features.end()) feature = roles.features.insert(feature, {name, {}, true});
    feature->columns.push_back(column);
  }
  return roles;
}

// A pandas index can be the ID column, unless `with_index` is false.
std::optional<size_t> named_id_column(const InputTable& table, const ReadingOptions& options,
                                      bool with_index = true) {
  if (options.id_column) return find_column(table, *options.id_column);
  const Columns kept = without(table, kept_columns(table), Meaning::kRowNumber);
  Columns ids = meaning(table, kept, Meaning::kId);
  const Meaning first = kept.empty() ? Meaning::kUnknown : meaning_at(table, kept.front());
  const bool is_settled = !ids.empty() && !table.columns[ids[0]].is_index;
  if (!is_settled && (first == Meaning::kSomeId || (first == Meaning::kIndex && ids.empty())))
    ids.push_back(kept.front());
  const bool is_named = !ids.empty();
  for (size_t column = 0; column < table.columns.size() && with_index && !is_settled; ++column) {
    const Meaning own = meaning_at(table, column);
    const bool is_id = own == Meaning::kId || own == Meaning::kSomeId;
    if (table.columns[column].is_index && table.columns[column].name != "-" &&
        std::ranges::count(ids, column) == 0 &&
        (is_id || (!is_named && own != Meaning::kRowNumber && own != Meaning::kAttribute)))
      ids.push_back(column);
  }
  if (ids.size() > 1) {
    refuse(
        "{}: both {} and {} could be the IDs; give --id-column or id=, or rename one with "
        "--columns FILE=...",
        table.label, column_label(table, ids[0]), column_label(table, ids[1]));
  }
  return ids.empty() ? std::nullopt : std::optional(ids.front());
}

}  // namespace

ColumnRoles roles_in_edge_table(const InputTable& table, const EdgeColumns& given,
                                const RelationName& name, const ReadingOptions& options) {
  ColumnRoles roles;
  if (given.relation) roles.relation = find_column(table, *given.relation);
  if (given.source && given.destination && given.source != given.destination) {
    roles.ids = {find_column(table, *given.source), find_column(table, *given.destination)};
  } else {
    find_edge_ends(table, given, name, roles);
  }
  return with_features(table, roles, options);
}

ColumnRoles roles_in_node_table(const InputTable& table, const std::string& type,
                                const ReadingOptions& options) {
  const Columns kept = kept_columns(table);
  const bool is_plain = options.id_column || !meaning(table, kept, Meaning::kId).empty();
  std::optional<size_t> id =
      is_plain ? std::nullopt : named_after(table, meaning(table, kept, Meaning::kSomeId), type);
  if (!id) id = named_id_column(table, options);
  if (id) return with_features(table, {{*id}}, options);
  const bool indexed = !meaning(table, kept, Meaning::kRowNumber).empty();
  if (kept.size() > 1 && (indexed || meaning_at(table, kept.front()) == Meaning::kAttribute)) {
    refuse(
        "{}: no column is named like an ID; give --id-column, by name or by number, or id= in "
        "gf.Source",
        table.label);
  }
  ColumnRoles roles{{kept.front()}};
  if (const Columns others = meaning(table, kept, Meaning::kSomeId); !others.empty()) {
    roles.doubt = std::format(
        "{}: the IDs are taken from {}, as it comes first, and not from {}; --id-column or id= "
        "settles it",
        table.label, column_label(table, kept.front()), column_label(table, others[0]));
  }
  return with_features(table, roles, options);
}

ColumnRoles roles_in_id_list(const InputTable& table, const ReadingOptions& options) {
  if (options.id_column) return {{find_column(table, *options.id_column)}};
  Columns kept = kept_columns(table);
  if (kept.size() > 1) kept = without(table, kept, Meaning::kRowNumber);
  if (kept.size() != 1) {
    refuse(
        "{} has {} columns, and a list of IDs has one; to leave others out, name them - in "
        "--columns FILE=...",
        table.label, kept.size());
  }
  return {kept};
}

ColumnRoles roles_in_feature_file(const InputTable& table, const std::string& name, bool of_nodes,
                                  const ReadingOptions& options) {
  Columns values = kept_columns(table);
  if (options.features) {
    values.clear();
    for (const ChosenFeature& chosen : *options.features)
      std::ranges::copy(find_columns(table, chosen.columns), std::back_inserter(values));
    if (values.empty()) refuse("{}: every column is left out", table.label);
    const auto id = of_nodes ? named_id_column(table, options) : std::nullopt;
    return {id ? Columns{*id} : Columns(), {{name, values}}};
  }
  const auto is_added_index = [](const TableColumn& each) {
    return each.is_added && each.is_index;
  };
  if (values.size() == 1 && !options.id_column &&
      (!of_nodes || std::ranges::none_of(table.columns, is_added_index)))
    return {{}, {{name, values}}};
  const TableColumn& first = table.columns[values[0]];
  const TableColumn& second = table.columns[values[values.size() > 1 ? 1 : 0]];
  std::optional<size_t> id = named_id_column(table, options, of_nodes);
  if (!id && of_nodes && first.is_text && (values.size() == 2 || !second.is_text)) id = values[0];
  const Columns numbered = meaning(table, values, Meaning::kRowNumber);
  const bool named_as_values = !first.name.empty() && first.name == second.name;
  const bool keyed = !named_as_values && (first.has_distinct_integers ||
                                          meaning_at(table, values[0]) == Meaning::kEitherEnd);
  if (id ? !of_nodes : !numbered.empty() || keyed) {
    refuse(
        "{}: {} looks like an index; in --columns FILE=..., name it {}, or name all columns x* if "
        "it is a value",
        table.label, column_label(table, id.value_or(numbered.empty() ? values[0] : numbered[0])),
        of_nodes ? "id if it has the nodes' IDs" : "- to leave it out");
  }
  if (table.numbered_first_row && values.size() > 2) {
    refuse(
        "{}: the first line counts 0, 1, 2 and could be a header or a row; give --header FILE=yes "
        "or --header FILE=no",
        table.label);
  }
  if (!id) return {{}, {{name, values}}};
  std::erase(values, *id);
  values = without(table, values, Meaning::kRowNumber);
  if (values.empty()) refuse("{} has IDs and no values", table.label);
  return {{*id}, {{name, values}}};
}

}  // namespace graphfeed
