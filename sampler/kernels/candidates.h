#pragma once

#include <span>
#include <vector>

#include "graphfeed/sampler/kernels/edge_view.h"

namespace graphfeed {
namespace v1 {
class TimeSpan;
}

// A run of a node's in-edges that no draw may take.
struct Gap {
  uint64_t start;
  uint64_t size;
};

// The in-edges that one node may draw from. Positions count from `first`.
struct Candidates {
  const EdgeShard* shard;
  uint64_t first;
  uint64_t size;  // Including the gaps.
  uint64_t open;  // Excluding the gaps.
  UserId node;
  std::span<const Gap> gaps;  // In order.

  // The position of the n-th edge that is in no gap.
  uint64_t position_of(uint64_t nth) const {
    for (const Gap& gap : gaps) nth += nth >= gap.start ? gap.size : 0;
    return nth;
  }

  template <typename Index>
  const Index* sources() const {
    return reinterpret_cast<const Index*>(shard->sources) + first;
  }
};

[[noreturn]] void fail_bad_offset(const PartitionBook& book, Adjacency stored, uint32_t part);
[[noreturn]] void fail_bad_order(const PartitionBook& book, Adjacency stored, uint32_t part);
[[noreturn]] void fail_bad_source(const PartitionBook& book, Adjacency stored, NodeIndex source);

// One of a held partition's lists, with `node` left unset.
inline Candidates list_at(const PartitionBook& book, const EdgeShard& shard, uint32_t part,
                          uint64_t list) {
  const uint64_t* offset = shard.offsets + list;
  if (offset[0] > offset[1] || offset[1] > shard.size) [[unlikely]]
    fail_bad_offset(book, shard.stored, part);
  return {&shard, offset[0], offset[1] - offset[0], offset[1] - offset[0]};
}

// Like list_at(), for all of a node's in-edges or out-edges.
inline Candidates edges_of(const EdgeView& view, Adjacency adjacency, const RangeMap& ranges,
                           NodeIndex node) {
  const uint32_t part = ranges.partition_of(node);
  const EdgeShard& shard = view.shards(adjacency)[part];
  uint64_t list = node - ranges.start(part);
  if (shard.listed) {
    list = shard.listed->rank_of(list);
    if (list == SortedSet::kAbsent) return {&shard, 0, 0, 0};
  }
  return list_at(view.book(), shard, part, list);
}

// For prefetching: the first address that edges_of() reads. May be null.
inline const uint64_t* first_read_for(const EdgeShard& shard, uint64_t node_in_partition) {
  return shard.listed ? shard.listed->place_of(node_in_partition)
                      : shard.offsets + node_in_partition;
}

// Cuts each list of a timed view at its node's time. There may be at most kGroupSize lists.
void limit_by_time(std::span<Candidates> lists, const int64_t* times, bool strict);

// For each of those lists, counts the edges that are more than `window` before its node's time.
void count_too_old(std::span<const Candidates> lists, const int64_t* times,
                   const v1::TimeSpan& window, uint64_t* counts);

// The range of edges from `source`, which are adjacent in the list. If edges have their own times,
// only those at `time`. The size is zero if there are none.
template <typename Index>
Gap find_source(const PartitionBook& book, const Candidates& list, NodeIndex source, int64_t time);

}  // namespace graphfeed
