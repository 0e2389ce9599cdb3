#include <algorithm>
#include <format>

#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/shards.h"
#include "graphfeed/partition_book/verify.h"

namespace graphfeed {
namespace {

// Checks that the held edge IDs or edge indexes in a column are in range and distinct.
void verify_distinct(const PartitionBook& book, ColumnId id) {
  // Without held edges, no file's size confirms the number of IDs, which sizes `seen`.
  if (std::ranges::none_of(book.held(),
                           [&](uint32_t part) { return book.column(id).ranges->size(part) > 0; }))
    return;
  std::vector<bool> seen(book.schema().relations[id.owner].id_count());
  for (const uint32_t part : book.held()) {
    const auto values = shard_of<uint64_t>(book, id, part);
    verify_below(book, array_names::column(part, id), values, seen.size());
    for (const uint64_t value : values) {
      if (!seen[value]) {
        seen[value] = true;
        continue;
      }
      const uint32_t first = *std::ranges::find_if(book.held(), [&](uint32_t other) {
        return std::ranges::count(shard_of<uint64_t>(book, id, other), value) > 0;
      });
      const std::string complaint = std::format("{} comes twice", value);
      if (first == part) book.fail_damaged(array_names::column(part, id), complaint);
      fail_disagreement(book, array_names::column(first, id), array_names::column(part, id),
                        complaint);
    }
  }
}

[[noreturn]] void fail_not_inverse(const PartitionBook& book, const std::string& there,
                                   const std::string& back, uint64_t from, uint64_t to) {
  fail_disagreement(
      book, there, back,
      std::format("the first maps {} to {}, and the second does not map it back", from, to));
}

// Checks that two columns are inverse permutations, as far as their rows are held.
void verify_inverse(const PartitionBook& book, ColumnId there, ColumnId back) {
  const Column& inverse = book.column(back);
  for (const uint32_t part : book.held()) {
    uint64_t row = book.column(there).ranges->start(part);
    for (const uint64_t value : shard_of<uint64_t>(book, there, part)) {
      const uint32_t other = inverse.ranges->partition_of(value);
      if (book.holds(other) && *reinterpret_cast<const uint64_t*>(inverse.row(value)) != row) {
        fail_not_inverse(book, array_names::column(part, there), array_names::column(other, back),
                         row, value);
      }
      ++row;
    }
  }
}

void verify_format_1(const PartitionBook& book, uint32_t relation) {
  const ColumnId ids{ColumnKind::kEdgeId, relation};
  const ColumnId by_id{ColumnKind::kEdgeIndex, relation};
  verify_distinct(book, by_id);
  verify_inverse(book, ids, by_id);
  // If every partition is held, one direction proves the other.
  if (!book.holds_all()) verify_inverse(book, by_id, ids);
}

// The set has one ID per edge, and the edges' IDs are distinct, so checking one direction is
// enough.
void verify_by_id(const PartitionBook& book, uint32_t relation, uint32_t part) {
  const EdgesById& by_id = book.edges_by_id(relation, part);
  const std::string set_name = array_names::edge_id_set(part, relation);
  const std::string ids_name = array_names::column(part, {ColumnKind::kEdgeId, relation});
  if (!by_id.ids.is_intact()) book.fail_damaged(set_name, "its IDs do not rise");
  const auto ids = shard_of<uint64_t>(book, {ColumnKind::kEdgeId, relation}, part);
  for (uint64_t edge = 0; edge < ids.size(); ++edge) {
    const uint64_t rank = by_id.ids.rank_of(ids[edge]);
    if (rank == SortedSet::kAbsent)
      fail_disagreement(book, ids_name, set_name, std::format("the second lacks {}", ids[edge]));
    if (by_id.position_at(rank) != edge)
      fail_not_inverse(book, ids_name, array_names::edges_by_id(part, relation), edge, ids[edge]);
  }
}

// Checks that each out-edge has the same ends as the in-edge with its ID, if that in-edge is held.
void verify_out_edges(const PartitionBook& book, uint32_t relation, uint32_t part) {
  const Adjacency out{relation, true};
  const RangeMap& sources = book.node_ranges(book.manifest().listed_type(out));
  const RangeMap& destinations = book.node_ranges(book.manifest().neighbor_type(out));
  const auto ids = shard_of<uint64_t>(book, out.edge_ids(), part);
  with_neighbors(book, out, part, [&]<typename Index>(std::span<const Index> neighbors) {
    book.lists(out, part).for_each([&](uint64_t source, EdgeLists::Run run) {
      for (uint64_t edge = run.first; edge < run.end; ++edge) {
        const uint32_t home = destinations.partition_of(neighbors[edge]);
        if (!book.holds(home)) continue;
        const EdgesById& by_id = book.edges_by_id(relation, home);
        const uint64_t rank = by_id.ids.rank_of(ids[edge]);
        const uint64_t twin = rank == SortedSet::kAbsent ? rank : by_id.position_at(rank);
        const auto [first, end] =
            book.lists({relation}, home).run_of(neighbors[edge] - destinations.start(home));
        if (twin >= first && twin < end &&
            shard_of<Index>(book, Adjacency{relation}.neighbors(), home)[twin] ==
                sources.start(part) + source)
          continue;
        fail_disagreement(book, array_names::column(part, out.edge_ids()),
                          array_names::column(part, out.neighbors()),
                          std::format("edge {} has other ends among the in-edges", ids[edge]));
      }
    });
  });
}

}  // namespace

void verify_edge_ids(const PartitionBook& book, uint32_t relation) {
  for (const Adjacency adjacency : book.manifest().adjacencies_of(relation))
    verify_distinct(book, adjacency.edge_ids());
  if (book.manifest().format == 1) return verify_format_1(book, relation);
  for (const uint32_t part : book.held()) verify_by_id(book, relation, part);
  for (const uint32_t part : book.held()) {
    if (book.schema().relations[relation].out_edges) verify_out_edges(book, relation, part);
  }
}

}  // namespace graphfeed
