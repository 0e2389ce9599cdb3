#include "graphfeed/partition_book/edge_search.h"

#include <array>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/parallel.h"
#include "graphfeed/partition_book/names.h"

namespace graphfeed {
namespace {

constexpr size_t kBlock = 256;

// Searches each partition for the IDs that are still missing. Each stage runs over all the IDs
// before the next begins, so that their cache misses overlap.
void search_block(const PartitionBook& book, uint32_t relation, std::span<const uint64_t> ids,
                  std::span<EdgeIndex> edges) {
  std::array<uint32_t, kBlock> room;
  size_t count = 0;
  for (uint32_t i = 0; i < ids.size(); ++i) {
    if (ids[i] < book.schema().relations[relation].id_count()) room[count++] = i;
  }
  std::array<uint64_t, kBlock> ranks;
  for (const uint32_t part : book.held()) {
    const EdgesById& by_id = book.edges_by_id(relation, part);
    const std::span missing = std::span(room).first(std::exchange(count, 0));
    for (const uint32_t i : missing) __builtin_prefetch(by_id.ids.place_of(ids[i]));
    for (const uint32_t i : missing) __builtin_prefetch(by_id.ids.second_place_of(ids[i]));
    std::array<uint32_t, kBlock> found;
    size_t found_count = 0;
    for (const uint32_t i : missing) {
      const bool is_here = (ranks[i] = by_id.ids.rank_of(ids[i])) != SortedSet::kAbsent;
      room[count] = found[found_count] = i;
      found_count += is_here;
      count += !is_here;
    }
    const RangeMap& ranges = book.edge_ranges(relation);
    for (const uint32_t i : std::span(found).first(found_count)) {
      const uint64_t position = by_id.position_at(ranks[i]);
      if (position >= ranges.size(part))
        book.fail_damaged(array_names::edges_by_id(part, relation), "an entry is out of range");
      edges[i] = ranges.start(part) + position;
    }
    if (count == 0) return;
  }
}

EdgeIndex look_up_in_column(const PartitionBook& book, uint32_t relation, uint64_t id) {
  const Column& by_id = book.column({ColumnKind::kEdgeIndex, relation});
  if (id >= by_id.ranges->total()) return kNoEdge;
  const uint32_t part = by_id.ranges->partition_of(id);
  if (!book.holds(part)) return kNoEdge;
  const EdgeIndex edge = *reinterpret_cast<const EdgeIndex*>(by_id.row(id));
  if (edge >= by_id.ranges->total())
    book.fail_damaged(array_names::edges_by_id(part, relation), "an entry is out of range");
  return edge;
}

}  // namespace

std::vector<EdgeIndex> find_held_edges(const PartitionBook& book, uint32_t relation,
                                       std::span<const uint64_t> ids) {
  std::vector<EdgeIndex> edges(ids.size(), kNoEdge);
  if (book.manifest().format == 1) {
    for (size_t i = 0; i < ids.size(); ++i) edges[i] = look_up_in_column(book, relation, ids[i]);
    return edges;
  }
  for_runs_in_parallel(ids.size(), 3 * kCacheLine, [&](uint64_t first, uint64_t end) {
    for (; first < end; first += kBlock) {
      const uint64_t count = std::min(kBlock, end - first);
      search_block(book, relation, ids.subspan(first, count),
                   std::span(edges).subspan(first, count));
    }
  });
  return edges;
}

}  // namespace graphfeed
