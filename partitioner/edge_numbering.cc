#include "graphfeed/partitioner/edge_numbering.h"

#include "graphfeed/common/error.h"

namespace graphfeed {

uint64_t MirrorBlocks::mirror_of(uint64_t id) const {
  const auto end = std::ranges::upper_bound(blocks_, id);
  const uint64_t half = (end[0] - end[-1]) / 2;
  return id - end[-1] < half ? id + half : id - half;
}

uint64_t MirrorBlocks::given_row_of(uint64_t id) const {
  const uint64_t start = std::ranges::upper_bound(blocks_, id)[-1];
  return start / 2 + (std::min(id, mirror_of(id)) - start);
}

Rows MirrorBlocks::spread(const Rows& given) const {
  std::vector<Rows> parts;
  for_each([&](uint64_t first, uint64_t count) {
    parts.insert(parts.end(), 2, slice(given, first, count));
  });
  return concatenate(std::move(parts));
}

EdgeNumbering::EdgeNumbering(const RelationSchema& relation, const Rows& ids,
                             const Workspace& workspace)
    : relation_(relation) {
  workspace.require(relation.id_count() / 8, "the edges' IDs");
  LargeVector<bool> is_used(relation.id_count());
  for_each_block(ids, [&](uint64_t, const Array& block) {
    for (const uint64_t id : block.values<uint64_t>()) is_used[id] = true;
  });
  uint64_t count = 0;
  for (uint64_t id = 0; id < is_used.size(); count += is_used[id++]) {
    if (!is_used[id] || (id > 0 && is_used[id - 1])) continue;
    if (runs_.size() == runs_.capacity())
      workspace.require(2 * runs_.size() * sizeof(Run), "the edges' IDs");
    runs_.push_back({count, id});
  }
  if (count != relation.count) fail(ErrorCode::kDamagedData, "an edge's ID comes twice");
  runs_.push_back({count, relation.id_count()});
}

uint64_t EdgeNumbering::number_of(uint64_t id) const {
  const auto next = std::ranges::lower_bound(runs_, id, {}, &Run::id);
  if (next == runs_.begin() || next->id == id) return next->number;
  return std::min(next[-1].number + (id - next[-1].id), next->number);
}

MirrorBlocks EdgeNumbering::blocks() const {
  std::vector<uint64_t> starts = relation_.id_blocks();
  for (uint64_t& start : starts) start = number_of(start);
  return MirrorBlocks(std::move(starts));
}

}  // namespace graphfeed
