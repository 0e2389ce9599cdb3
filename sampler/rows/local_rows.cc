#include "graphfeed/sampler/rows/local_rows.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "graphfeed/sampler/rows/row_copy.h"

namespace graphfeed {

NodeIndex destination_of(const PartitionBook& book, uint32_t relation, EdgeIndex edge) {
  const RangeMap& edges = book.edge_ranges(relation);
  const uint32_t part = edges.partition_of(edge);
  const auto ends = book.offsets(relation, part).subspan(1);
  const auto found = std::ranges::upper_bound(ends, edge - edges.start(part));
  const uint32_t type = book.schema().relations[relation].destination_type;
  return book.node_ranges(type).start(part) + (found - ends.begin());
}

template <typename Index>
void read_local_rows(const PartitionBook& book, ColumnId id, std::span<const Index> rows,
                     RowDestination destination) {
  const auto [out, stream] = destination;
  if (id.kind == ColumnKind::kEdgeDestination) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const NodeIndex node = destination_of(book, id.owner, rows[i]);
      std::memcpy(out + i * sizeof(node), &node, sizeof(node));
    }
    return;
  }

  const Column& column = book.column(id);
  std::array<const std::byte*, kBlockRows> addresses;
  for (size_t first = 0; first < rows.size(); first += kBlockRows) {
    const auto block = std::span(addresses).first(std::min(kBlockRows, rows.size() - first));
    for (size_t i = 0; i < block.size(); ++i) block[i] = column.row(rows[first + i]);
    if (stream) {
      deliver_rows(block, column.row_bytes, out + first * column.row_bytes);
    } else {
      copy_rows(block, column.row_bytes, out + first * column.row_bytes);
    }
  }
  stream_fence();
}

template void read_local_rows(const PartitionBook&, ColumnId, std::span<const uint32_t>,
                              RowDestination);
template void read_local_rows(const PartitionBook&, ColumnId, std::span<const uint64_t>,
                              RowDestination);

}  // namespace graphfeed
