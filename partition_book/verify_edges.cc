#include <algorithm>
#include <format>

#include "graphfeed/partition_book/file_names.h"
#include "graphfeed/partition_book/shards.h"
#include "graphfeed/partition_book/verify.h"

namespace graphfeed {
namespace {

template <typename T>
void verify_below(const PartitionBook& book, ColumnId id, uint32_t part, std::span<const T> values,
                  uint64_t bound) {
  const auto wrong = std::ranges::find_if(values, [&](T value) { return value >= bound; });
  if (wrong == values.end()) return;
  book.fail_damaged(
      file_names::column(part, id),
      std::format("entry {} is {} (valid: below {})", wrong - values.begin(), *wrong, bound));
}

// The held rows of a column of edge IDs or edge indexes are in range, and none comes twice.
void verify_distinct(const PartitionBook& book, ColumnId id) {
  std::vector<bool> seen(book.column(id).ranges->total());
  for (const uint32_t part : book.held()) {
    const auto values = shard_of<uint64_t>(book, id, part);
    verify_below(book, id, part, values, seen.size());
    for (const uint64_t value : values) {
      if (!seen[value]) {
        seen[value] = true;
        continue;
      }
      const uint32_t first = *std::ranges::find_if(book.held(), [&](uint32_t other) {
        return std::ranges::count(shard_of<uint64_t>(book, id, other), value) > 0;
      });
      const std::string complaint = std::format("{} comes twice", value);
      if (first == part) book.fail_damaged(file_names::column(part, id), complaint);
      fail_disagreement(book, file_names::column(first, id), file_names::column(part, id),
                        complaint);
    }
  }
}

// Each held row of `there` names a row of `back`, which must name it in turn if it is held.
void verify_inverse(const PartitionBook& book, ColumnId there, ColumnId back) {
  const Column& inverse = book.column(back);
  for (const uint32_t part : book.held()) {
    uint64_t row = book.column(there).ranges->start(part);
    for (const uint64_t value : shard_of<uint64_t>(book, there, part)) {
      const uint32_t other = inverse.ranges->partition_of(value);
      if (book.holds(other) && *reinterpret_cast<const uint64_t*>(inverse.row(value)) != row) {
        fail_disagreement(
            book, file_names::column(part, there), file_names::column(other, back),
            std::format("the first maps {} to {}, and the second does not map it back", row,
                        value));
      }
      ++row;
    }
  }
}

void verify_order(const PartitionBook& book, uint32_t relation, uint32_t part) {
  const RelationSchema& schema = book.schema().relations[relation];
  const std::span<const UserId> source_ids = book.ids(schema.source_type).user_ids();
  const std::span<const uint64_t> offsets = book.offsets(relation, part);
  const auto edge_ids = shard_of<UserId>(book, {ColumnKind::kEdgeId, relation}, part);
  const auto fail_at = [&](uint64_t edge, ColumnKind kind, const char* order) {
    fail_disagreement(
        book, file_names::column(part, {kind, relation}), file_names::offsets(part, relation),
        std::format("at entry {}, a node's in-edges are not in order of {}", edge, order));
  };
  with_sources(book, relation, part, [&](auto sources) {
    for (uint64_t node = 0; node + 1 < offsets.size(); ++node) {
      for (uint64_t edge = offsets[node] + 1; edge < offsets[node + 1]; ++edge) {
        if (source_ids[sources[edge]] < source_ids[sources[edge - 1]])
          fail_at(edge, ColumnKind::kEdgeSource, "source ID");
        if (sources[edge] == sources[edge - 1] && edge_ids[edge] < edge_ids[edge - 1])
          fail_at(edge, ColumnKind::kEdgeId, "edge ID");
      }
    }
  });
}

}  // namespace

void verify_adjacency(const PartitionBook& book, uint32_t relation, uint32_t part) {
  const std::span<const uint64_t> offsets = book.offsets(relation, part);
  const uint64_t edges = book.edge_ranges(relation).size(part);
  const std::string file = file_names::offsets(part, relation);
  if (offsets.front() != 0 || offsets.back() != edges) {
    book.fail_damaged(file, std::format("it runs from {} to {}, and should from 0 to {}",
                                        offsets.front(), offsets.back(), edges));
  }
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    book.fail_damaged(file,
                      std::format("entry {} is below the one before", fall - offsets.begin()));
  }
  const uint64_t nodes = book.node_ranges(book.schema().relations[relation].source_type).total();
  with_sources(book, relation, part, [&](auto sources) {
    verify_below(book, {ColumnKind::kEdgeSource, relation}, part, sources, nodes);
  });
}

void verify_edges(const PartitionBook& book, uint32_t relation) {
  const ColumnId ids{ColumnKind::kEdgeId, relation};
  const ColumnId by_id{ColumnKind::kEdgeIndex, relation};
  for (const uint32_t part : book.held()) verify_adjacency(book, relation, part);
  verify_distinct(book, ids);
  verify_distinct(book, by_id);
  verify_inverse(book, ids, by_id);
  // Between whole permutations, one direction proves the other.
  if (!book.holds_all()) verify_inverse(book, by_id, ids);
  for (const uint32_t part : book.held()) verify_order(book, relation, part);
}

}  // namespace graphfeed
