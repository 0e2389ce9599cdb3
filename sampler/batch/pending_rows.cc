#include "graphfeed/sampler/batch/pending_rows.h"

#include <algorithm>

#include "graphfeed/shm/batch_tensors.h"

namespace graphfeed {

ColumnId PendingRows::column() const {
  if (key.role == TensorRole::kEdgeIds) return {ColumnKind::kEdgeId, key.owner};
  const bool of_nodes = kind_of(key.role).owner == TensorKind::Owner::kNodeType;
  return {of_nodes ? ColumnKind::kNodeFeature : ColumnKind::kEdgeFeature, key.owner, key.feature};
}

void write_to_preview(std::span<const PendingRows> pending, BatchWriter& preview) {
  for (const auto& [key, rows] : pending) {
    std::visit(
        [&](auto list) {
          std::ranges::copy(std::as_bytes(list), preview.add(key, list.size(), sizeof(list[0])));
        },
        rows);
  }
}

std::vector<PendingRows> start_from_preview(const BatchReader& preview, BatchWriter& batch) {
  // Restore the order of writing. An empty tensor shares its offset with the next, so it goes
  // first.
  std::vector<TensorEntry> table = preview.table();
  std::ranges::sort(table, {},
                    [](const TensorEntry& entry) { return std::pair(entry.offset, entry.rows); });
  batch.restart();
  std::vector<PendingRows> pending;
  for (const auto& [key, offset, rows, row_bytes] : table) {
    const std::byte* data = preview.bytes().data() + offset;
    if (key.role != TensorRole::kEdgeIds && !kind_of(key.role).features) {
      std::copy_n(data, rows * row_bytes, batch.add(key, rows, row_bytes));
    } else if (row_bytes == sizeof(uint32_t)) {
      pending.push_back({key, std::span(reinterpret_cast<const uint32_t*>(data), rows)});
    } else {
      pending.push_back({key, std::span(reinterpret_cast<const uint64_t*>(data), rows)});
    }
  }
  return pending;
}

}  // namespace graphfeed
