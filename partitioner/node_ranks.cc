#include "graphfeed/partitioner/node_ranks.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <utility>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

[[noreturn]] void refuse_id(const IdList& list, UserId id, uint64_t row) {
  refuse(
      "{}: {} at {} is not a node ID (valid: 0 to 2^63 - 1); to keep such IDs as text, partition "
      "with --ids string, or from Python give them as strings",
      list.what,
      list.rows.dtype == DType::kUInt64 ? std::to_string(static_cast<uint64_t>(id))
                                        : std::to_string(id),
      list.rows.where(row));
}

template <typename Visit>
void for_each_id(const std::vector<IdList>& lists, Workspace& workspace, Visit visit) {
  uint64_t total = 0;
  for (const IdList& list : lists) total += list.rows.count();
  workspace.begin("finding the nodes", total);
  for (const IdList& list : lists) {
    for_each_block(as_integers(list.rows, list.what), [&](uint64_t row, const Array& block) {
      for (const UserId id : block.values<UserId>()) {
        if (id < 0) refuse_id(list, id, row);
        visit(id);
        ++row;
      }
      workspace.advance(block.rows());
    });
  }
}

// Low IDs, which are usually all of them, go in a bitmap, which is far quicker than a set.
LargeVector<UserId> mentioned_ids(const std::vector<IdList>& ends, Workspace& workspace) {
  uint64_t bits = 0;
  for (const IdList& end : ends) bits += 8 * end.rows.count();
  bits = std::min(bits, workspace.spare_memory());
  auto low = workspace.allocate<uint64_t>(divide_up(bits, 64), "the node IDs");
  boost::unordered_flat_set<UserId> high;
  for_each_id(ends, workspace, [&](UserId id) {
    if (std::cmp_less(id, bits)) {
      low[id / 64] |= uint64_t{1} << id % 64;
      return;
    }
    if (high.size() == high.max_load()) workspace.require(24 * high.size(), "the node IDs");
    high.insert(id);
  });
  uint64_t count = high.size();
  for (const uint64_t word : low) count += std::popcount(word);
  auto ids = workspace.allocate<UserId>(count, "the node IDs");
  auto next = ids.begin();
  for (size_t i = 0; i < low.size(); ++i) {
    for (uint64_t word = low[i]; word != 0; word &= word - 1)
      *next++ = static_cast<UserId>(64 * i + std::countr_zero(word));
  }
  std::ranges::copy(high, next);
  std::sort(next, ids.end());
  return ids;
}

// A feature's row count can stand for the node count only if no edge mentions a higher ID.
void check_rows_cover_edges(const FeatureInput& feature, const std::string& what, UserId first,
                            const std::vector<IdList>& ends, Workspace& workspace) {
  UserId highest = first - 1;
  for_each_id(ends, workspace, [&](UserId id) { highest = std::max(highest, id); });
  const uint64_t needed = static_cast<uint64_t>(highest) - first + 1;
  if (feature.may_have_header && feature.rows.count() == needed + 1) {
    refuse(
        "{} has one row more than the edges need, and its first line could be a header of column "
        "numbers; remove that line, or give the node count",
        what);
  }
  if (needed <= feature.rows.count()) return;
  refuse(
      "{} has {} rows for {} nodes (edges mention ID {}); give a row for each ID from {}, or give "
      "the first ID, or the node IDs that the rows belong to",
      what, feature.rows.count(), needed, highest, first);
}

[[noreturn]] void refuse_repeat(const IdList& list, uint64_t later_row, Workspace& workspace) {
  const Rows ids = as_integers(list.rows, list.what);
  UserId repeated = 0;
  ids.read(later_row, 1, &repeated);
  const auto earlier = workspace.load<UserId>(slice(ids, 0, later_row), "the node IDs");
  refuse(
      "{}: {} is at both {} and {}; to keep only the first of such rows of a table, give "
      "--repeated drop or repeated=\"drop\"",
      list.what, repeated, ids.where(std::ranges::find(earlier, repeated) - earlier.begin()),
      ids.where(later_row));
}

// Throws on a repeated ID. Uses only a bit for each, since a mask may be over edges.
LargeVector<bool> mark_once(const IdList& list, const Rows& ranks, uint64_t count,
                            Workspace& workspace) {
  workspace.require(count / 8, "the marks for " + list.what);
  LargeVector<bool> seen(count);
  for_each_block(ranks, [&](uint64_t row, const Array& block) {
    for (const NodeRank rank : block.values<NodeRank>()) {
      if (seen[rank]) refuse_repeat(list, row, workspace);
      seen[rank] = true;
      ++row;
    }
  });
  return seen;
}

}  // namespace

struct NodeRanks::Lookup {
  boost::unordered_flat_map<UserId, NodeRank> rank_of;
};

Rows as_integers(const Rows& rows, const std::string& what) {
  if (rows.shape.empty() || (rows.count() > 0 && rows.row_bytes() != size_of(rows.dtype))) {
    refuse("{} must be a flat list of integers, and has {} dimensions", what, rows.shape.size());
  }
  // An empty list has whatever dtype its library defaults to.
  if (rows.count() == 0) return {};
  if (!is_integer(rows.dtype)) refuse("{} must be integers, not {}", what, name_of(rows.dtype));
  Rows integers = cast(rows, DType::kInt64);
  integers.shape.resize(1);
  return integers;
}

NodeRanks::NodeRanks(const NodeTypeInput& input, std::string noun, const std::vector<IdList>& ends,
                     Workspace& workspace)
    : noun_(std::move(noun)) {
  if (input.count && *input.count < 0)
    refuse("the {} count is {} (valid: 0 or more)", noun_, *input.count);
  if (input.first_id < 0) refuse("the first {} ID is {} (valid: 0 or more)", noun_, input.first_id);
  std::vector<std::pair<const FeatureInput*, std::string>> tables;
  tables.reserve(input.features.size() + 1);
  for (const FeatureInput& feature : input.features)
    tables.emplace_back(&feature, noun_ + " feature " + quote(feature.name));
  if (input.assignment) tables.emplace_back(&*input.assignment, "the " + noun_ + " assignment");
  std::ranges::stable_partition(tables, [](const auto& table) { return !table.first->ids; });

  if (input.ids) {
    take_listed({*input.ids, noun_ + " IDs"}, workspace);
    if (input.count && std::cmp_not_equal(*input.count, count()))
      refuse("there are {} {} IDs for {} nodes", count(), noun_, *input.count);
  } else if (input.count) {
    take_range(input.first_id, *input.count);
  } else if (tables.empty()) {
    take_sorted(mentioned_ids(ends, workspace), workspace);
  } else if (const auto& [feature, what] = tables.front(); feature->ids) {
    take_listed({*feature->ids, what}, workspace);
  } else {
    explain_unknown_ = [feature = *feature, what, first = input.first_id, ends, &workspace] {
      check_rows_cover_edges(feature, what, first, ends, workspace);
    };
    if (feature->may_have_header) explain_unknown_();
    take_range(input.first_id, feature->rows.count());
  }
}

void NodeRanks::take_range(UserId first, uint64_t count) {
  if (count > 0 && !std::in_range<UserId>(first + count - 1))
    refuse("{} {} IDs from {} would pass 2^63 - 1", count, noun_, first);
  first_ = first;
  ids_ = counting_from(first, count);
  ranks_by_position_ = counting_from(0, count);
}

void NodeRanks::take_sorted(LargeVector<UserId> ids, const Workspace& workspace) {
  take_range(ids.empty() ? 0 : ids.front(), ids.size());
  if (ids.empty() || std::cmp_equal(ids.back() - first_, ids.size() - 1)) return;
  workspace.require(40 * ids.size(), "the map of the " + noun_ + " IDs");
  const auto lookup = std::make_shared<Lookup>();
  lookup->rank_of.reserve(ids.size());
  for (NodeRank rank = 0; rank < ids.size(); ++rank) lookup->rank_of.emplace(ids[rank], rank);
  lookup_ = lookup;
  ids_ = spool(workspace, DType::kInt64, ids_.shape,
               [&](const ByteSink& sink) { sink(std::as_bytes(std::span(ids))); });
}

void NodeRanks::take_listed(const IdList& list, Workspace& workspace) {
  auto ids = workspace.allocate<UserId>(list.rows.count(), "the " + noun_ + " IDs");
  auto next = ids.begin();
  for_each_id({list}, workspace, [&](UserId id) { *next++ = id; });
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  take_sorted(std::move(ids), workspace);
  ranks_by_position_ = ranks_of_rows({.rows = list.rows, .ids = list.rows}, list.what, workspace);
}

bool NodeRanks::has(UserId id) const {
  return lookup_ ? lookup_->rank_of.contains(id)
                 : id >= first_ && std::cmp_less(id - first_, count());
}

Rows NodeRanks::ranks_of(const IdList& list, Workspace& workspace) const {
  const auto refuse_unknown = [list, count = count(), noun = noun_, first = first_,
                               gaps = lookup_ != nullptr,
                               explain = explain_unknown_](UserId id, uint64_t row) {
    if (id < 0) refuse_id(list, id, row);
    if (explain) explain();
    refuse("{}: {} at {} is not one of the {} {} IDs{}{}", list.what, id, list.rows.where(row),
           count, noun,
           gaps || count == 0 ? "" : std::format(" (valid: {} to {})", first, first + count - 1),
           kDropHint);
  };
  const Rows ids = as_integers(list.rows, list.what);
  Rows ranks = ids;
  ranks.reader = [=, count = count(), first = first_, lookup = lookup_](
                     uint64_t first_row, uint64_t rows, std::byte* out) {
    ids.read(first_row, rows, out);
    auto* values = reinterpret_cast<uint64_t*>(out);
    for (uint64_t i = 0; i < rows; ++i) {
      const auto id = static_cast<UserId>(values[i]);
      if (lookup) {
        const auto found = lookup->rank_of.find(id);
        values[i] = found == lookup->rank_of.end() ? count : found->second;
      } else {
        values[i] -= first;
      }
      if (values[i] >= count) [[unlikely]]
        refuse_unknown(id, first_row + i);
    }
  };
  if (!lookup_) return ranks;
  workspace.begin("looking up " + list.what, ranks.count());
  return spool(workspace, ranks);
}

Rows NodeRanks::mask_of(const IdList& list, Workspace& workspace) const {
  const auto seen = std::make_shared<LargeVector<bool>>(
      mark_once(list, ranks_of(list, workspace), count(), workspace));
  return {DType::kBool, ids_.shape, [seen](uint64_t first, uint64_t rows, std::byte* out) {
            for (uint64_t i = 0; i < rows; ++i)
              out[i] = (*seen)[first + i] ? std::byte{1} : std::byte{0};
          }};
}

Rows NodeRanks::ranks_of_rows(const FeatureInput& feature, const std::string& what,
                              Workspace& workspace) const {
  if (!feature.ids) {
    if (feature.rows.shape.empty() || feature.rows.count() != count())
      refuse("{} has {} rows for {} {}s", what, feature.rows.count(), count(), noun_);
    return ranks_by_position_;
  }
  const IdList list{*feature.ids, what};
  if (list.rows.count() != feature.rows.count())
    refuse("{} has {} rows for {} IDs", what, feature.rows.count(), list.rows.count());
  Rows ranks = ranks_of(list, workspace);
  const LargeVector<bool> seen = mark_once(list, ranks, count(), workspace);
  if (const auto missing = std::find(seen.begin(), seen.end(), false); missing != seen.end()) {
    UserId id = 0;
    ids_.read(missing - seen.begin(), 1, &id);
    refuse("{} has {} rows for {} {}s; the first with none is {}", what, ranks.count(), count(),
           noun_, id);
  }
  return ranks;
}

}  // namespace graphfeed
