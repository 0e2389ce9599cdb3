#include "graphfeed/partitioner/readers/edge_ends.h"

#include <algorithm>

#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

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
    // In "a,b,src_city,dst_city" the last two may be attributes of the ends.
    if (is_doubtful(found[0]) && candidates_.size() > 3 && !is_named_end(candidates_[0]) &&
        !is_named_end(candidates_[1]))
      refuse_to_guess();
    return found[0];
  }

  // For columns of which none is named as a source or a destination.
  Columns by_order() const {
    Columns first_two{candidates_[0], candidates_[1]};
    if (candidates_.size() == 2 && !passed_over_id_) return first_two;
    const auto is_text = [&](size_t i) { return table_.columns[candidates_[i]].is_text; };
    // In "paris capital_of france" the second column is not a node.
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
  bool passed_over_id_ = false;  // In "id,parent,depth", "id" is an end.
};

}  // namespace

void find_edge_ends(const InputTable& table, const EdgeColumns& given, const RelationName& name,
                    ColumnRoles& roles) {
  EndFinder(table, roles.relation).find(given, name, roles);
}

}  // namespace graphfeed
