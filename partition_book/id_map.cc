#include "graphfeed/partition_book/id_map.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/parallel.h"

namespace graphfeed {

IdMap::IdMap(Mapping ids, Mapping by_id, uint32_t index_bytes, std::string by_id_label)
    : ids_(std::move(ids)),
      by_id_(std::move(by_id)),
      index_bytes_(index_bytes),
      by_id_label_(std::move(by_id_label)) {}

NodeIndex IdMap::index_at_rank(uint64_t rank) const {
  const NodeIndex index = with_index_type(index_bytes_, [&]<typename Index>(Index) -> NodeIndex {
    return by_id_.values<Index>()[rank];
  });
  if (index >= user_ids().size()) {
    fail(ErrorCode::kDamagedData, "{} is damaged: entry {} is out of range", by_id_label_, rank);
  }
  return index;
}

void IdMap::guess_ranks(std::span<const UserId> ids, std::span<uint64_t> ranks) const {
  const uint64_t last = user_ids().size() - 1;
  const auto lowest = static_cast<uint64_t>(id_at_rank(0));
  if (static_cast<uint64_t>(id_at_rank(last)) - lowest == last) {
    for (size_t i = 0; i < ids.size(); ++i)
      ranks[i] = std::min(static_cast<uint64_t>(ids[i]) - lowest, last);
    return;
  }
  // The searches advance together and without branches, so that their cache misses overlap.
  std::ranges::fill(ranks, 0);
  for (uint64_t span = last + 1; span > 1; span -= span / 2) {
    for (size_t i = 0; i < ids.size(); ++i)
      ranks[i] += span / 2 * (id_at_rank(ranks[i] + span / 2) <= ids[i]);
  }
}

std::optional<NodeIndex> IdMap::find(UserId id) const {
  if (user_ids().empty()) return std::nullopt;
  uint64_t rank = 0;
  guess_ranks({&id, 1}, {&rank, 1});
  const NodeIndex index = index_at_rank(rank);
  return user_ids()[index] == id ? std::optional(index) : std::nullopt;
}

std::vector<NodeIndex> IdMap::find_all(std::span<const UserId> ids) const {
  constexpr uint64_t kBlock = 256;
  constexpr NodeIndex kMissing = ~NodeIndex{0};
  const std::span<const UserId> stored = user_ids();
  std::vector<NodeIndex> nodes(stored.empty() ? 0 : ids.size());
  // Each ID reads at least two cache lines.
  for_runs_in_parallel(nodes.size(), 2 * kCacheLine, [&](uint64_t first, uint64_t end) {
    for (; first < end; first += kBlock) {
      const auto block = std::span(nodes).subspan(first, std::min(kBlock, end - first));
      guess_ranks(ids.subspan(first, block.size()), block);
      for (const uint64_t rank : block) __builtin_prefetch(by_id_.data() + rank * index_bytes_);
      for (NodeIndex& node : block) __builtin_prefetch(&stored[node = index_at_rank(node)]);
      for (size_t i = first; i < first + block.size(); ++i) {
        if (stored[nodes[i]] != ids[i]) nodes[i] = kMissing;
      }
    }
  });
  nodes.erase(std::ranges::find(nodes, kMissing), nodes.end());
  return nodes;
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
