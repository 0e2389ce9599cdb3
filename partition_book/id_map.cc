#include "graphfeed/partition_book/id_map.h"

#include <algorithm>
#include <ranges>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

IdMap::IdMap(Mapping ids, Mapping by_id, uint32_t index_bytes, std::string by_id_path)
    : ids_(std::move(ids)),
      by_id_(std::move(by_id)),
      index_bytes_(index_bytes),
      by_id_path_(std::move(by_id_path)) {}

NodeIndex IdMap::index_at_rank(uint64_t rank) const {
  const NodeIndex index = with_index_type(index_bytes_, [&]<typename Index>(Index) -> NodeIndex {
    return by_id_.values<Index>()[rank];
  });
  if (index >= user_ids().size()) {
    fail(ErrorCode::kDamagedData, "{} is damaged: entry {} is out of range", quote(by_id_path_),
         rank);
  }
  return index;
}

std::optional<NodeIndex> IdMap::find(UserId id) const {
  const uint64_t count = user_ids().size();
  if (count == 0 || id < id_at_rank(0)) return std::nullopt;
  // Where IDs have no gaps, an ID's rank is its distance from the lowest.
  uint64_t rank = static_cast<uint64_t>(id) - static_cast<uint64_t>(id_at_rank(0));
  if (rank < count && id_at_rank(rank) == id) return index_at_rank(rank);

  rank = *std::ranges::partition_point(std::views::iota(uint64_t{0}, count - 1),
                                       [&](uint64_t other) { return id_at_rank(other) < id; });
  return id_at_rank(rank) == id ? std::optional(index_at_rank(rank)) : std::nullopt;
}

bool IdMap::is_dense() const {
  const uint64_t count = user_ids().size();
  return count == 0 || static_cast<uint64_t>(id_at_rank(count - 1)) == count - 1;
}

std::string IdMap::describe_valid() const {
  const uint64_t count = user_ids().size();
  if (count == 0) return "none, as there are no such nodes";
  const UserId lowest = id_at_rank(0);
  const UserId highest = id_at_rank(count - 1);
  if (static_cast<uint64_t>(highest) - static_cast<uint64_t>(lowest) == count - 1) {
    return std::format("{} to {}", lowest, highest);
  }
  return std::format("{} IDs from {} to {}, with gaps", count, lowest, highest);
}

}  // namespace graphfeed
