#include "graphfeed/sampler/rows/local_rows.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "graphfeed/sampler/kernels/candidates.h"
#include "graphfeed/sampler/rows/widening.h"

namespace graphfeed {

void RowDestination::write(const Column& column, uint64_t first, RowAddresses rows) const {
  std::byte* const out = data + first * row_bytes(column);
  if (column.quantization && !as_stored) return widen_rows(rows, *column.quantization, out, stream);
  stream ? deliver_rows(rows, column.row_bytes, out) : copy_rows(rows, column.row_bytes, out);
}

uint64_t compute_row(const PartitionBook& book, ColumnId id, uint64_t row) {
  const RangeMap& nodes = book.node_ranges(book.schema().relations[id.owner].destination_type);
  const RangeMap& edges = book.edge_ranges(id.owner);
  if (id.kind == ColumnKind::kInDegree) {
    const uint32_t part = nodes.partition_of(row);
    const auto run = book.offsets(id.owner, part).subspan(row - nodes.start(part), 2);
    if (run[0] > run[1] || run[1] > edges.size(part)) fail_bad_offset(book, id.owner, part);
    return run[1] - run[0];
  }
  const uint32_t part = edges.partition_of(row);
  const auto ends = book.offsets(id.owner, part).subspan(1);
  return nodes.start(part) +
         (std::ranges::upper_bound(ends, row - edges.start(part)) - ends.begin());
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
