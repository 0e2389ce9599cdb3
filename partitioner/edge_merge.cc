#include "graphfeed/partitioner/edge_merge.h"

#include <algorithm>
#include <future>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/parallel.h"
#include "graphfeed/partition_book/shards.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/partitioner/edge_indexes.h"
#include "graphfeed/partitioner/position_map.h"

namespace graphfeed {
namespace {

constexpr uint64_t kEdgesWorthAThread = uint64_t{1} << 16;
constexpr uint64_t kPositionsAtOnce = uint64_t{1} << 19;

// The ID and the new position of each edge that a splice adds, in order of ID.
std::vector<std::pair<uint64_t, uint64_t>> added_by_id(const Splice& splice, uint64_t first = 0) {
  std::vector<std::pair<uint64_t, uint64_t>> entries;
  entries.reserve(splice.added.size());
  for (const Splice::Step& step : splice.steps) {
    first += step.kept;
    for (uint64_t i = 0; i < step.added; ++i)
      entries.emplace_back(splice.added[entries.size()].id, first++);
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace

EdgeMerge::EdgeMerge(FolderDraft& draft, Adjacency adjacency, LargeVector<NewEdge> added,
                     Earlier earlier)
    : draft_(draft),
      adjacency_(adjacency),
      nodes_(draft.manifest.node_starts[draft.manifest.listed_type(adjacency)]),
      added_(std::move(added)),
      earlier_(earlier),
      splices_(draft.parts.size()) {
  std::sort(added_.begin(), added_.end());
  PartitionStarts& starts = draft.manifest.starts_of(adjacency) = {0};
  auto next = added_.begin();
  for (uint32_t part = 0; part < splices_.size(); ++part) {
    Splice& splice = splices_[part];
    splice.added = {
        next, std::ranges::lower_bound(next, added_.end(), nodes_[part + 1], {}, &NewEdge::node)};
    next += std::ssize(splice.added);
    if (earlier_.book) {
      plan(part, splice);
    } else {
      splice.steps = {{0, 0, splice.added.size()}};
    }
    starts.push_back(starts.back());
    for (const Splice::Step& step : splice.steps) starts.back() += step.kept + step.added;
  }
}

void EdgeMerge::plan(uint32_t part, Splice& splice) const {
  const PartitionBook& book = *earlier_.book;
  const auto ids = shard_of<uint64_t>(book, adjacency_.edge_ids(), part);
  if (earlier_.removed)
    verify_below(book, array_names::column(part, adjacency_.edge_ids()), ids,
                 earlier_.removed->size());
  for (uint64_t edge = 0; earlier_.removed && edge < ids.size(); ++edge) {
    if ((*earlier_.removed)[ids[edge]]) splice.removed.push_back(edge);
  }
  if (!splice.changes_nothing()) verify_adjacency(book, adjacency_, part);

  uint64_t passed = 0;
  auto removed = splice.removed.begin();
  const auto keep_until = [&](uint64_t end) {
    for (; removed != splice.removed.end() && *removed < end; passed = *removed++ + 1) {
      if (*removed > passed) splice.steps.push_back({passed, *removed - passed, 0});
    }
    if (end > passed || splice.steps.empty()) splice.steps.push_back({passed, end - passed, 0});
    passed = end;
  };
  const EdgeLists& lists = book.lists(adjacency_, part);
  const auto node_ids = book.ids(book.manifest().neighbor_type(adjacency_)).user_ids();
  with_neighbors(book, adjacency_, part, [&](auto neighbors) {
    auto edge = splice.added.begin();
    // A new edge has the highest ID so far, so it comes after those with the same ends.
    const auto add_before = [&](uint64_t node, EdgeLists::Run run) {
      for (; edge != splice.added.end() && edge->node - nodes_[part] <= node; ++edge) {
        if (edge->node - nodes_[part] == node) {
          const auto rest = neighbors.subspan(run.first, run.size());
          run.first += std::ranges::upper_bound(rest, static_cast<UserId>(edge->neighbor_id), {},
                                                [&](NodeIndex other) { return node_ids[other]; }) -
                       rest.begin();
        }
        keep_until(run.first);
        ++splice.steps.back().added;
      }
    };
    if (!splice.added.empty()) lists.for_each(add_before);
    add_before(UINT64_MAX, {ids.size(), ids.size()});
  });
  keep_until(ids.size());
}

// Calls visit(node, degree) for each node that will have edges.
template <typename Visit>
void EdgeMerge::for_each_list(uint32_t part, Visit visit) const {
  const Splice& splice = splices_[part];
  auto edge = splice.added.begin();
  auto removed = splice.removed.begin();
  const auto next_node = [&] {
    return edge == splice.added.end() ? UINT64_MAX : edge->node - nodes_[part];
  };
  const auto visit_with_added = [&](uint64_t node, uint64_t degree) {
    for (; next_node() == node; ++edge) ++degree;
    if (degree > 0) visit(node, degree);
  };
  if (earlier_.book) {
    earlier_.book->lists(adjacency_, part).for_each([&](uint64_t node, EdgeLists::Run run) {
      while (next_node() < node) visit_with_added(next_node(), 0);
      uint64_t degree = run.size();
      for (; removed != splice.removed.end() && *removed < run.end; ++removed) --degree;
      visit_with_added(node, degree);
    });
  }
  while (edge != splice.added.end()) visit_with_added(next_node(), 0);
}

void EdgeMerge::write_neighbors(uint32_t part) {
  const Manifest& manifest = draft_.manifest;
  const Splice& splice = splices_[part];
  const std::string array = array_names::column(part, adjacency_.neighbors());
  // New nodes go at the end of their partitions, which shifts the indexes in later partitions.
  const uint32_t type = manifest.neighbor_type(adjacency_);
  const RangeMap* before = earlier_.book ? &earlier_.book->node_ranges(type) : nullptr;
  std::vector<uint64_t> shifts;
  for (uint32_t other = 0; before && other < splices_.size(); ++other)
    shifts.push_back(manifest.node_starts[type][other] - before->start(other));
  const bool moves = before && shifts.back() > 0;
  if (before && splice.changes_nothing() && !moves) return;
  if (before) verify_checksum(*earlier_.book, array);
  if (before && splice.changes_nothing()) verify_adjacency(*earlier_.book, adjacency_, part);

  const PartitionStarts& starts = draft_.manifest.starts_of(adjacency_);
  with_index_type(manifest.index_bytes, [&]<typename Index>(Index) {
    const auto old = before ? shard_of<Index>(*earlier_.book, adjacency_.neighbors(), part)
                            : std::span<const Index>();
    ArrayWriter out(draft_, array, (starts[part + 1] - starts[part]) * sizeof(Index));
    const NewEdge* edge = splice.added.data();
    for (const auto& [first, kept, added] : splice.steps) {
      const auto run = old.subspan(first, kept);
      const auto moved = [&](size_t i) { return run[i] + shifts[before->partition_of(run[i])]; };
      moves ? out.append_each<Index>(kept, moved) : out.append(std::as_bytes(run));
      out.append_each<Index>(added, [&](size_t) { return edge++->neighbor; });
    }
  });
}

void EdgeMerge::write_ids(uint32_t part, ArrayWriter& out) {
  const Splice& splice = splices_[part];
  const std::string array = array_names::column(part, adjacency_.edge_ids());
  std::span<const UserId> old;
  if (earlier_.book) {
    verify_checksum(*earlier_.book, array);
    old = shard_of<UserId>(*earlier_.book, adjacency_.edge_ids(), part);
  }
  const NewEdge* edge = splice.added.data();
  for (const auto& [first, kept, added] : splice.steps) {
    out.append(std::as_bytes(old.subspan(first, kept)));
    out.append_each<UserId>(added, [&](size_t) { return edge++->id; });
  }
}

void EdgeMerge::write_by_id(uint32_t part) {
  const uint32_t relation = adjacency_.relation;
  const Splice& splice = splices_[part];
  const EdgesById old = earlier_.book ? earlier_.book->edges_by_id(relation, part) : EdgesById();
  // The set's shape depends on the relation's ID count, so a new edge in any partition changes it.
  if (added_.empty() && splice.changes_nothing()) return;
  if (earlier_.book) verify_checksum(*earlier_.book, array_names::edge_id_set(part, relation));
  const auto added = added_by_id(splice);
  write_edge_id_set(draft_, relation, part, [&](auto put) {
    old.ids.for_each([&](uint64_t, uint64_t id) {
      if (!earlier_.removed || !(*earlier_.removed)[id]) put(id);
    });
    for (const auto& [id, position] : added) put(id);
  });
  if (splice.changes_nothing()) return;

  const std::string array = array_names::edges_by_id(part, relation);
  if (earlier_.book) verify_checksum(*earlier_.book, array);
  const uint64_t count = old.ids.count();
  const PositionMap moved(splice, count, draft_.workspace);
  write_edge_positions(draft_, relation, part, [&](auto put) {
    std::vector<uint64_t> room(std::min(count, kPositionsAtOnce));
    for (uint64_t first = 0; first < count; first += room.size()) {
      const auto run = std::span(room).first(std::min(room.size(), count - first));
      for_runs_in_parallel(run.size(), kCacheLine, [&](uint64_t begin, uint64_t end) {
        const std::span own = run.subspan(begin, end - begin);
        for (size_t i = 0; i < own.size(); ++i) own[i] = old.position_at(first + begin + i);
        if (std::ranges::any_of(own, [&](uint64_t position) { return position >= count; }))
          earlier_.book->fail_damaged(array, "an entry is out of range");
        moved.move_all(own);
      });
      for (const uint64_t position : run) {
        if (position < PositionMap::kRemoved) put(position);
      }
    }
    for (const auto& [id, position] : added) put(position);
  });
}

// Format 1 has one array of edge indexes for the whole relation.
void EdgeMerge::convert_by_id() {
  const PartitionBook& book = *earlier_.book;
  const ColumnId by_id{ColumnKind::kEdgeIndex, adjacency_.relation};
  const RangeMap& before = book.edge_ranges(adjacency_.relation);
  const PartitionStarts& starts = draft_.manifest.starts_of(adjacency_);
  std::vector<PositionMap> moved;
  std::vector<std::pair<uint64_t, uint64_t>> added;
  for (uint32_t part = 0; part < splices_.size(); ++part) {
    verify_checksum(book, array_names::column(part, by_id));
    verify_below(book, array_names::column(part, by_id), shard_of<EdgeIndex>(book, by_id, part),
                 before.total());
    moved.emplace_back(splices_[part], before.size(part), draft_.workspace);
    std::ranges::copy(added_by_id(splices_[part], starts[part]), std::back_inserter(added));
  }
  std::ranges::sort(added);
  write_edges_by_id<uint64_t>(draft_, adjacency_.relation, [&](auto visit) {
    for (uint64_t run = 0, id = 0; run < splices_.size(); ++run) {
      for (const EdgeIndex edge : shard_of<EdgeIndex>(book, by_id, run)) {
        const uint32_t part = before.partition_of(edge);
        const uint64_t position = moved[part](edge - before.start(part));
        if (position < PositionMap::kRemoved) visit(id, starts[part] + position);
        ++id;
      }
    }
    for (const auto& [id, edge] : added) visit(id, edge);
  });
}

void EdgeMerge::write(RelationLister& lister) {
  const PartitionBook* book = earlier_.book;
  const bool converts = book && book->manifest().format == 1;
  const uint32_t type = draft_.manifest.listed_type(adjacency_);
  for (uint32_t part = 0; part < splices_.size(); ++part) {
    const bool changes = !splices_[part].changes_nothing();
    const auto lists = [&](auto visit) { for_each_list(part, visit); };
    if (changes || converts ||
        (book && book->node_ranges(type).size(part) != nodes_[part + 1] - nodes_[part])) {
      if (book) verify_checksum(*book, array_names::offsets(part, adjacency_));
      if (book) verify_checksum(*book, array_names::listed_nodes(part, adjacency_));
      write_lists(draft_, adjacency_, part, lists);
    }
    if (lister.wants(adjacency_))
      lists([&](uint64_t node, uint64_t) { lister.add(adjacency_, part, node); });
    // Reserve the IDs' place in the file first, so that the layout does not depend on thread
    // timing.
    const PartitionStarts& starts = draft_.manifest.starts_of(adjacency_);
    const uint64_t edges = starts[part + 1] - starts[part];
    std::optional<ArrayWriter> ids;
    if (changes)
      ids.emplace(draft_, array_names::column(part, adjacency_.edge_ids()), edges * sizeof(UserId));
    // The index by ID is limited by memory latency and the rest by the disk, so they run together.
    auto by_id =
        std::async(edges < kEdgesWorthAThread ? std::launch::deferred : std::launch::async, [&] {
          if (!adjacency_.is_out && !converts) write_by_id(part);
        });
    if (ids) write_ids(part, *ids);
    write_neighbors(part);
    by_id.get();
    draft_.workspace.advance(1);
  }
  if (converts) convert_by_id();
}

}  // namespace graphfeed
