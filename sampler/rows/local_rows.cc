#include "graphfeed/sampler/rows/local_rows.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "graphfeed/common/simd.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/sampler/rows/widening.h"

namespace graphfeed {

void RowDestination::write(const Column& column, uint64_t first, RowAddresses rows) const {
  std::byte* const out = data + first * row_bytes(column);
  if (column.quantization && !as_stored) return widen_rows(rows, *column.quantization, out, stream);
  stream ? deliver_rows(rows, column.row_bytes, out) : copy_rows(rows, column.row_bytes, out);
}

uint64_t compute_row(const PartitionBook& book, ColumnId id, uint64_t row) {
  const Adjacency adjacency{id.owner, id.kind == ColumnKind::kOutDegree};
  const RangeMap& nodes = book.node_ranges(book.manifest().listed_type(adjacency));
  if (id.kind == ColumnKind::kEdgeDestination) {
    const RangeMap& edges = book.edge_ranges(id.owner);
    const uint32_t part = edges.partition_of(row);
    return nodes.start(part) + book.lists(adjacency, part).node_of(row - edges.start(part));
  }
  const uint32_t part = nodes.partition_of(row);
  const EdgeLists::Run run = book.lists(adjacency, part).run_of(row - nodes.start(part));
  const PartitionStarts& edges = book.manifest().starts_of(adjacency);
  if (run.first > run.end || run.end > edges[part + 1] - edges[part])
    book.fail_damaged(array_names::offsets(part, adjacency), "an offset is out of range");
  return run.size();
}

template <typename Index>
void read_local_rows(const PartitionBook& book, ColumnId id, std::span<const Index> rows,
                     RowDestination destination) {
  if (follows_from_offsets(id.kind)) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const uint64_t value = compute_row(book, id, rows[i]);
      std::memcpy(destination.data + i * sizeof(value), &value, sizeof(value));
    }
    return;
  }

  const Column& column = book.column(id);
  std::array<const std::byte*, kBlockRows> addresses;
  for (size_t first = 0; first < rows.size(); first += kBlockRows) {
    const auto block = std::span(addresses).first(std::min(kBlockRows, rows.size() - first));
    for (size_t i = 0; i < block.size(); ++i) block[i] = column.row(rows[first + i]);
    destination.write(column, first, block);
  }
  stream_fence();
}

template void read_local_rows(const PartitionBook&, ColumnId, std::span<const uint32_t>,
                              RowDestination);
template void read_local_rows(const PartitionBook&, ColumnId, std::span<const uint64_t>,
                              RowDestination);

}  // namespace graphfeed
