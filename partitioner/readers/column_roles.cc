#include "graphfeed/partitioner/readers/column_roles.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/column_names.h"
#include "graphfeed/partitioner/readers/fields.h"

namespace graphfeed {
namespace {

using Columns = std::vector<size_t>;

Meaning meaning_at(const InputTable& table, size_t column) {
  const std::string& name = table.columns[column].name;
  return name.empty() && column == 0 && table.has_names() ? Meaning::kRowNumber : meaning_of(name);
}

Columns kept_columns(const InputTable& table) {
  Columns kept;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns[column].name != "-" && !table.columns[column].is_spacer)
      kept.push_back(column);
  }
  if (kept.empty()) refuse("{}: every column is left out", table.label);
  return kept;
}

Columns meaning(const InputTable& table, Columns columns, Meaning wanted) {
  std::erase_if(columns, [&](size_t column) { return meaning_at(table, column) != wanted; });
  return columns;
}

Columns without(const InputTable& table, Columns columns, Meaning unwanted) {
  std::erase_if(columns, [&](size_t column) { return meaning_at(table, column) == unwanted; });
  return columns;
}

// By its name, or by its number from 1.
size_t find_column(const InputTable& table, const std::string& wanted) {
  std::vector<std::string> names;
  for (const TableColumn& column : table.columns) {
    if (column.name == wanted) return names.size();
    names.push_back(column.name.empty() ? std::to_string(names.size() + 1) : quote(column.name));
  }
  const auto number = parse_integer(wanted);
  if (number >= 1 && number <= std::ssize(names)) return *number - 1;
  refuse("{} has no column {} (valid: {})", table.label, quote(wanted), join(names));
}

// Columns of one name make a matrix.
ColumnRoles with_features(const InputTable& table, const Columns& ids) {
  ColumnRoles roles{ids};
  for (const size_t column : without(table, kept_columns(table), Meaning::kRowNumber)) {
    if (std::ranges::count(ids, column) > 0) continue;
    std::string name = table.columns[column].name;
    if (name.empty()) name = std::format("column{}", column + 1);
    auto feature = std::ranges::find(roles.features, name, &FeatureColumns::name);
    if (feature == roles.features.end()) feature = roles.features.insert(feature, {name});
    feature->columns.push_back(column);
  }
  return roles;
}

std::optional<size_t> named_id_column(const InputTable& table) {
  const Columns kept = without(table, kept_columns(table), Meaning::kRowNumber);
  const Columns ids = meaning(table, kept, Meaning::kId);
  if (ids.size() > 1) {
    refuse("{}: both {} and {} could be the IDs; rename one with --columns FILE=...", table.label,
           column_label(table, ids[0]), column_label(table, ids[1]));
  }
  if (!ids.empty()) return ids.front();
  const Meaning first = kept.empty() ? Meaning::kUnknown : meaning_at(table, kept.front());
  if (first == Meaning::kSomeId || first == Meaning::kIndex) return kept.front();
  return std::nullopt;
}

// For columns of which none is named as a source or a destination.
bool first_two_are_ends(const InputTable& table, const Columns& candidates) {
  if (candidates.size() == 2) return true;
  const TableColumn& one = table.columns[candidates[0]];
  const TableColumn& other = table.columns[candidates[1]];
  // In "paris capital_of france" the second is no node.
  if (!table.has_names())
    return !other.is_text || (one.is_text && !table.columns[candidates[2]].is_text);
  // "u,v", "gene1,gene2" and "user,item" are pairs; "txn_id,user_id,item_id" is not.
  const auto stem = [](const TableColumn& column) {
    return column.name.substr(0, column.name.size() - 1);
  };
  const auto is_end = [&](size_t column) {
    return meaning_at(table, column) == Meaning::kSomeId ||
           meaning_at(table, column) == Meaning::kEitherEnd;
  };
  return (stem(one) == stem(other) && stem(one) != stem(table.columns[candidates[2]])) ||
         (stem(one).empty() && stem(other).empty()) ||
         (is_end(candidates[0]) && is_end(candidates[1]) &&
          std::ranges::count_if(candidates, is_end) == 2);
}

}  // namespace

std::string column_label(const InputTable& table, size_t column) {
  const std::string& name = table.columns[column].name;
  return "column " + (name.empty() ? std::to_string(column + 1) : quote(name));
}

ColumnRoles roles_in_edge_table(const InputTable& table, const std::optional<std::string>& source,
                                const std::optional<std::string>& destination) {
  Columns candidates = without(table, kept_columns(table), Meaning::kRowNumber);
  if (candidates.size() < 2) {
    refuse(
        "{}: edges must have two columns, source and destination, not {}; if it has more, give "
        "--separator",
        table.label, candidates.size());
  }
  for (const Meaning other : {Meaning::kId, Meaning::kIndex, Meaning::kAttribute}) {
    if (const Columns ends = without(table, candidates, other); ends.size() >= 2) candidates = ends;
  }
  const auto named = [&](const std::optional<std::string>& given,
                         Meaning end) -> std::optional<size_t> {
    if (given) return find_column(table, *given);
    const Columns found = meaning(table, candidates, end);
    if (found.size() > 1) {
      refuse("{}: both {} and {} could be the same end; give --src-column and --dst-column",
             table.label, column_label(table, found[0]), column_label(table, found[1]));
    }
    return found.empty() ? std::nullopt : std::optional(found.front());
  };
  std::optional<size_t> from = named(source, Meaning::kSource);
  std::optional<size_t> to = named(destination, Meaning::kDestination);
  // In "a,b,source" the last may tell where the row came from.
  const bool unclear =
      from || to ? from.value_or(to.value_or(0)) > candidates[1] && !source && !destination
                 : !first_two_are_ends(table, candidates);
  if ((!from || !to) && unclear) {
    refuse(
        "{}: it is not clear which columns are the ends of edges; name them, as in --columns "
        "src,relation,dst, or give --src-column and --dst-column",
        table.label);
  }
  if (!from) from = candidates[candidates[0] == to ? 1 : 0];
  if (!to) to = candidates[candidates[0] == from ? 1 : 0];
  if (from == to) refuse("{}: {} cannot be both ends", table.label, column_label(table, *from));
  return with_features(table, {*from, *to});
}

ColumnRoles roles_in_node_table(const InputTable& table, const std::optional<std::string>& id) {
  if (id) return with_features(table, {find_column(table, *id)});
  if (const auto named = named_id_column(table)) return with_features(table, {*named});
  const Columns kept = kept_columns(table);
  const bool indexed = !meaning(table, kept, Meaning::kRowNumber).empty();
  if (kept.size() > 1 && (indexed || meaning_at(table, kept.front()) == Meaning::kAttribute))
    refuse("{}: no column is named like an ID; give --id-column, by name or by number",
           table.label);
  return with_features(table, {kept.front()});
}

ColumnRoles roles_in_id_list(const InputTable& table) {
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

ColumnRoles roles_in_feature_file(const InputTable& table, const std::string& name, bool of_nodes) {
  Columns values = kept_columns(table);
  if (values.size() == 1) return {{}, {{name, values}}};
  const TableColumn& first = table.columns[values[0]];
  std::optional<size_t> id = named_id_column(table);
  if (!id && of_nodes && first.is_text && (values.size() == 2 || !table.columns[values[1]].is_text))
    id = values[0];
  const Columns numbered = meaning(table, values, Meaning::kRowNumber);
  const bool named_as_values = !first.name.empty() && first.name == table.columns[values[1]].name;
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
