#include "graphfeed/sampler/rows/disk/residency.h"

#include "graphfeed/shm/shared_memory.h"

namespace graphfeed {
namespace {

uint64_t file_bytes(const PartitionBook& book) {
  return sizeof(Residency::Host) + book.columns().size() * sizeof(Residency::OfColumn);
}

}  // namespace

bool has_tiers(ColumnKind kind) {
  return is_feature(kind) || kind == ColumnKind::kEdgeId || kind == ColumnKind::kEdgeIndex;
}

uint64_t held_bytes(const PartitionBook& book, const Column& column) {
  uint64_t rows = 0;
  for (const uint32_t part : book.held()) rows += column.stored_rows(part);
  return rows * column.row_bytes;
}

UniqueFd Residency::create_file(const PartitionBook& book) {
  return create_shared_memory("graphfeed-residency", file_bytes(book));
}

Residency::Residency(const PartitionBook& book, const UniqueFd& file)
    : memory_(Mapping::shared(file, 0, file_bytes(book))) {
  auto* next = reinterpret_cast<OfColumn*>(memory_.data() + sizeof(Host));
  for (const auto& [id, column] : book.columns()) {
    if (has_tiers(id.kind)) columns_[id] = next++;
  }
}

}  // namespace graphfeed
