#include "graphfeed/partitioner/readers/column_roles.h"

#include <algorithm>
#include <cstring>

#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/column_names.h"

namespace graphfeed {
namespace {

using Columns = std::vector<size_t>;

Meaning meaning_at(const InputTable& table, size_t column) {
  const std::string& name = table.columns[column].name;
  return name.empty() && column == 0 && table.has_names() ? Meaning::kRowNumber : meaning_of(name);
}

// Those that could be IDs, or the values of a feature's file. A folder's key is among them only if
// it is named as an ID or an end, and no other column is.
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

// By its name, or by its number from 1.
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
    // So that a table with its columns in another order gives the same.
    std::stable_sort(
        found.begin() + static_cast<ptrdiff_t>(before), found.end(), [&](size_t a, size_t b) {
          return strverscmp(table.columns[a].name.c_str(), table.columns[b].name.c_str()) < 0;
        });
    if (found.size() == before) found.push_back(find_column(table, name));
  }
  return found;
}

// Columns of one name make a matrix.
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

// pandas' index counts, unless `with_index` is false.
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

// Finds the two columns that have the ends of edges, as far as their names or their order show.
class EndFinder {
 public:
  EndFinder(const InputTable& table, std::optional<size_t> relation) : table_(table) {
    candidates_ = without(table, kept_columns(table), Meaning::kRowNumber);
    std::erase(candidates_, relation);
    if (candidates_.size() < 2) {
      refuse("{}: edges must have two columns, source and destination, not {}{}", table.label,
             candidates_.size(), table.is_text_file ? "; if it has more, give --separator" : "");
    }
    pass_over(
        [&](size_t column) { return table.columns[column].is_index && !is_named_end(column); });
    passed_over_id_ =
        pass_over([&](size_t column) { return meaning_at(table, column) == Meaning::kId; });
    for (const Meaning other : {Meaning::kIndex, Meaning::kAttribute})
      pass_over([&](size_t column) { return meaning_at(table, column) == other; });
  }

  void find(const EdgeColumns& given, const RelationName& name, ColumnRoles& roles) const {
    std::optional<size_t> from = named(given.source, Meaning::kSource);
    std::optional<size_t> to = named(given.destination, Meaning::kDestination);
    if (!from && !to && name.source != name.destination) {
      from = named_after(table_, candidates_, name.source);
      to = named_after(table_, candidates_, name.destination);
    }
    if (!from && !to) {
      roles.ids = by_order();
      roles.ends_go_by_order = table_.has_names() && candidates_.size() == 2 &&
                               !are_named_as_pair(name_at(0), name_at(1));
      return;
    }
    // In "a,b,source" the last may tell where the row came from.
    if ((!from || !to) && !given.source && !given.destination &&
        from.value_or(to.value_or(0)) > candidates_[1])
      refuse_to_guess();
    if (!from) from = candidates_[candidates_[0] == to ? 1 : 0];
    if (!to) to = candidates_[candidates_[0] == from ? 1 : 0];
    if (from == to) refuse("{}: {} cannot be both ends", table_.label, column_label(table_, *from));
    roles.ids = {*from, *to};
  }

 private:
  template <typename Test>
  bool pass_over(Test is_no_end) {
    return std::ssize(candidates_) - std::ranges::count_if(candidates_, is_no_end) >= 2 &&
           std::erase_if(candidates_, is_no_end) > 0;
  }

  bool is_named_end(size_t column) const {
    const Meaning own = meaning_at(table_, column);
    return own == Meaning::kSource || own == Meaning::kDestination;
  }

  const std::string& name_at(size_t candidate) const {
    return table_.columns[candidates_[candidate]].name;
  }

  [[noreturn]] void refuse_to_guess() const {
    refuse(
        "{}: it is not clear which columns are the ends of edges; name them, as in --columns "
        "src,relation,dst, or give --src-column and --dst-column, or src= and dst= in gf.Source",
        table_.label);
  }

  std::optional<size_t> named(const std::optional<std::string>& given, Meaning end) const {
    if (given) return find_column(table_, *given);
    Columns found = meaning(table_, candidates_, end);
    const auto is_doubtful = [&](size_t column) {
      return is_doubtful_end(table_.columns[column].name);
    };
    if (!std::ranges::all_of(found, is_doubtful)) std::erase_if(found, is_doubtful);
    if (found.size() > 1) {
      refuse("{}: both {} and {} could be the same end; give --src-column and --dst-column",
             table_.label, column_label(table_, found[0]), column_label(table_, found[1]));
    }
    if (found.empty()) return std::nullopt;
    // In "a,b,src_city,dst_city" they may be what the ends have.
    if (is_doubtful(found[0]) && candidates_.size() > 3 && !is_named_end(candidates_[0]) &&
        !is_named_end(candidates_[1]))
      refuse_to_guess();
    return found[0];
  }

  // For columns of which none is named as a source or a destination.
  Columns by_order() const {
    const Columns first_two{candidates_[0], candidates_[1]};
    if (candidates_.size() == 2 && !passed_over_id_) return first_two;
    const auto is_text = [&](size_t i) { return table_.columns[candidates_[i]].is_text; };
    // In "paris capital_of france" the second is no node.
    if (!table_.has_names()) {
      if (is_text(1) && (!is_text(0) || is_text(2))) refuse_to_guess();
      return first_two;
    }
    const bool has_third = candidates_.size() > 2;
    if (has_third) {
      const std::string letters = lower_case(name_at(0) + name_at(1) + name_at(2));
      if (letters == "hrt" || letters == "spo" || letters == "sro")
        return {candidates_[0], candidates_[2]};
      if (letters == "tij" || letters == "tuv") return {candidates_[1], candidates_[2]};
    }
    // "u,v", "gene1,gene2" and "user,item" are pairs; "txn_id,user_id,item_id" is not.
    const auto is_end = [&](size_t column) {
      return meaning_at(table_, column) == Meaning::kSomeId ||
             meaning_at(table_, column) == Meaning::kEitherEnd;
    };
    const bool in_a_series =
        has_third && name_at(0).size() > 1 && are_named_as_pair(name_at(0), name_at(2));
    if ((are_named_as_pair(name_at(0), name_at(1)) && !in_a_series) ||
        (std::ranges::all_of(first_two, is_end) && std::ranges::count_if(candidates_, is_end) == 2))
      return first_two;
    refuse_to_guess();
  }

  const InputTable& table_;
  Columns candidates_;
  bool passed_over_id_ = false;  // In "id,parent,depth" it is an end.
};

}  // namespace

std::string column_label(const InputTable& table, size_t column) {
  const std::string& name = table.columns[column].name;
  return "column " + (name.empty() ? std::to_string(column + 1) : quote(name));
}

ColumnRoles roles_in_edge_table(const InputTable& table, const EdgeColumns& given,
                                const RelationName& name, const ReadingOptions& options) {
  ColumnRoles roles;
  if (given.relation) roles.relation = find_column(table, *given.relation);
  if (given.source && given.destination && given.source != given.destination) {
    roles.ids = {find_column(table, *given.source), find_column(table, *given.destination)};
  } else {
    EndFinder(table, roles.relation).find(given, name, roles);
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
