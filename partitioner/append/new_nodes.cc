#include "graphfeed/partitioner/append/new_nodes.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/feature_inputs.h"

namespace graphfeed {

NewNodes::NewNodes(const PartitionBook& book, uint32_t type, const NodeTypeInput& input,
                   const std::vector<IdList>& ends, const Conformer& conformer,
                   NodeTypeSchema& schema, Workspace& workspace)
    : stored_ids_(book.ids(type)),
      noun_(book.schema().node_noun(type)),
      given_(book, type, input, workspace) {
  const NodeTypeInput keyed = find_nodes(given_.with_keys(input), ends, schema, workspace);
  check_new(*keyed.ids, schema);
  if (given_.are_strings()) check_distinct(*keyed.ids, workspace);
  const NodeRanks ranks({.ids = keyed.ids}, "new " + noun_, {}, workspace);
  keys_ = workspace.load<UserId>(ranks.ids(), "the new nodes");
  schema.count += count();
  if (input.count && std::cmp_not_equal(*input.count, schema.count)) {
    refuse("the {} count is {}, and with the {} new ones there are {}; give the count afterwards",
           noun_, *input.count, count(), schema.count);
  }

  std::vector<FeatureSchema> schemas;
  const std::vector<NodeRows> rows =
      take_node_features(keyed, ranks, "new " + noun_, schemas, workspace);
  if (count() == 0) return;
  for (const size_t position : Conformer::match(schemas, schema.features, noun_)) {
    const bool is_mask = position >= keyed.features.size();
    features.push_back({conformer.conform(is_mask ? FeatureInput{.rows = rows[position].rows}
                                                  : keyed.features[position],
                                          schema.features[features.size()], noun_),
                        rows[position].ranks});
  }
  if (!keyed.assignment) return;
  const std::string what = "the " + noun_ + " assignment";
  assignment = {as_integers(keyed.assignment->rows, what),
                ranks.ranks_of_rows(*keyed.assignment, what, workspace)};
}

// Returns the input with the new nodes' keys as its `ids`.
NodeTypeInput NewNodes::find_nodes(NodeTypeInput input, const std::vector<IdList>& ends,
                                   const NodeTypeSchema& schema, Workspace& workspace) const {
  if (input.ids) return input;
  std::vector<FeatureInput> tables = input.features;
  if (input.assignment) tables.push_back(*input.assignment);
  const auto with_ids = std::ranges::find_if(tables, [](const auto& table) { return !!table.ids; });
  const auto without = std::ranges::find_if(tables, [](const auto& table) { return !table.ids; });
  const bool edges_bring_nodes = schema.from_edges && schema.features.empty();
  if (input.count && input.first_id != 0 && stored_count() > 0 && input.first_id != id_at_rank(0)) {
    refuse("the {} {}s are numbered from {}, and the stored ones start at {}", *input.count, noun_,
           input.first_id, id_at_rank(0));
  }
  if (without != tables.end()) {
    input.ids = next_ids(without->rows.count(), input, schema);
  } else if (with_ids != tables.end()) {
    input.ids = with_ids->ids;
  } else if (edges_bring_nodes && (!input.count || schema.string_ids || has_gaps())) {
    input.ids = mentioned_keys(ends, workspace);
  } else {
    const auto stored = static_cast<int64_t>(stored_count());
    input.ids = next_ids(std::max(input.count.value_or(0), stored) - stored, input, schema);
  }
  return input;
}

bool NewNodes::has_gaps() const {
  return stored_count() > 0 &&
         std::cmp_not_equal(id_at_rank(stored_count() - 1) - id_at_rank(0), stored_count() - 1);
}

// The IDs for new nodes that were given none. If the input has a count, `first_id` refers to the
// stored nodes and not to the new ones.
Rows NewNodes::next_ids(uint64_t count, const NodeTypeInput& input,
                        const NodeTypeSchema& schema) const {
  if (count == 0) return {};
  const bool is_told = stored_count() == 0 || (input.first_id != 0 && !input.count);
  if (schema.string_ids || (!is_told && has_gaps())) {
    refuse("the {} IDs {}, so the next IDs cannot be inferred; list the new IDs", noun_,
           schema.string_ids ? "are strings" : "have gaps");
  }
  if (input.first_id < 0) refuse("the first {} ID is {} (valid: 0 or more)", noun_, input.first_id);
  const uint64_t first = is_told ? input.first_id : id_at_rank(stored_count() - 1) + uint64_t{1};
  if (!std::in_range<UserId>(first + count - 1))
    refuse("{} more {} IDs would pass 2^63 - 1", count, noun_);
  return counting_from(static_cast<UserId>(first), count);
}

Rows NewNodes::mentioned_keys(const std::vector<IdList>& ends, const Workspace& workspace) const {
  std::vector<UserId> keys;
  for (const IdList& list : ends) {
    workspace.require(2 * sizeof(UserId) * (keys.size() + list.rows.count()), "the new edges");
    for_each_block(given_.keys_of(list), [&](uint64_t, const Array& block) {
      std::ranges::copy_if(block.values<UserId>(), std::back_inserter(keys),
                           [&](UserId key) { return key >= 0 && !stored_ids_.find(key); });
    });
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return make_array(DType::kInt64, std::move(keys));
}

void NewNodes::check_new(const Rows& keys, const NodeTypeSchema& schema) const {
  for_each_block(keys, [&](uint64_t row, const Array& block) {
    for (const UserId key : block.values<UserId>()) {
      if (stored_ids_.find(key)) {
        refuse(
            "the {} {} at {} is in the graph already; list only new ones, and replace the rows of "
            "the others",
            noun_, given_.label(key), keys.where(row));
      }
      if (schema.string_ids && !given_.are_strings())
        refuse("the new {} {} needs a string, as the stored ones have", noun_, key);
      ++row;
    }
  });
}

// NodeRanks would reject a repeat too, but its message would show the key and not the string.
void NewNodes::check_distinct(const Rows& keys, const Workspace& workspace) const {
  const auto listed = workspace.load<uint64_t>(keys, "the new nodes");
  if (listed.empty()) return;
  LargeVector<bool> seen(std::ranges::max(listed) + 1);
  for (uint64_t row = 0; row < listed.size(); seen[listed[row++]] = true) {
    if (!seen[listed[row]]) continue;
    refuse("new {} IDs: {} is at both {} and {}", noun_,
           given_.label(static_cast<UserId>(listed[row])),
           keys.where(std::ranges::find(listed, listed[row]) - listed.begin()), keys.where(row));
  }
}

LargeVector<uint64_t> NewNodes::numbers_of(const IdList& ends, const Workspace& workspace) const {
  const Rows keys = given_.keys_of(ends);
  auto numbers = workspace.load<uint64_t>(keys, "the new edges");
  for (uint64_t row = 0; row < numbers.size(); ++row) {
    const auto key = static_cast<UserId>(numbers[row]);
    if (const std::optional<NodeIndex> index = stored_ids_.find(key)) {
      numbers[row] = *index;
      continue;
    }
    const auto found = std::ranges::lower_bound(keys_, key);
    if (found == keys_.end() || *found != key) {
      refuse(
          "{}: {} at {} is neither a stored {} nor a new one; list it among the new nodes, unless "
          "the edges' ends are swapped",
          ends.what, given_.label(key), keys.where(row), noun_);
    }
    numbers[row] = stored_count() + (found - keys_.begin());
  }
  return numbers;
}

}  // namespace graphfeed
