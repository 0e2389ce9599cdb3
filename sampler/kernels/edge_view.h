#pragma once

#include <vector>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// The in-edges of one relation in one held partition, as a loader's draws see them. All but the
// first two arrays may be null, and all but `offsets` have an element for each edge. Out-edges are
// listed in the same way, and the kernels call their destinations sources too.
struct EdgeShard {
  const uint64_t* offsets = nullptr;  // Per list, and then the total.
  const std::byte* sources = nullptr;
  uint64_t size = 0;
  EdgeIndex first_edge = 0;
  const EdgeIndex* edges = nullptr;       // If null, the indexes count up from `first_edge`.
  const int64_t* times = nullptr;         // Rising within each node.
  const uint64_t* weight_sums = nullptr;  // Running totals within each node.
  // Of the sources' IDs. Kernels may read one cache line past the end.
  const uint32_t* fingerprints = nullptr;
  const int64_t* source_times = nullptr;  // By node index, where edges take their sources' times.
  const SortedSet* listed = nullptr;      // The nodes that have a list. Null if all do.
  Adjacency stored{};                     // The stored adjacency that the lists come from.
};

EdgeShard stored_shard(const PartitionBook& book, Adjacency adjacency, uint32_t part);

// A view's memory starts with one of these for each adjacency and partition. It gives the byte
// offset of each of the shard's arrays. Zero means that the shard lacks the array, or uses the
// stored one.
struct ShardPlaces {
  uint64_t size;
  uint64_t offsets;
  uint64_t sources;
  uint64_t edges;
  uint64_t times;
  uint64_t weight_sums;
  uint64_t fingerprints;
  uint64_t source_times;
  // For out-edges: one plus the number of the adjacency that stores them, or zero if the view lacks
  // them. Read from partition 0's entry, whether or not that partition is held.
  uint64_t stored;
};

inline uint64_t place_of_shard(const PartitionBook& book, Adjacency adjacency, uint32_t part) {
  return uint64_t{adjacency.number()} * book.manifest().partition_count + part;
}

// The offset of the list that follows the ShardPlaces, and gives the offset of each node type's
// times.
inline uint64_t node_times_table(const PartitionBook& book) {
  return 2 * book.schema().relations.size() * book.manifest().partition_count * sizeof(ShardPlaces);
}

// The edges that a loader samples from: either as stored, or as a server has filtered, ordered and
// weighted them for a mask, a time or a weight. Immutable, and so thread-safe.
class EdgeView {
 public:
  // With no file, the edges as they are stored.
  explicit EdgeView(const PartitionBook& book, const UniqueFd& file = {});

  const PartitionBook& book() const { return *book_; }
  // A view has the in-edges of every relation, and the out-edges of those that its spec lists.
  bool has(Adjacency adjacency) const { return !shards_[adjacency.number()].empty(); }
  // By partition.
  const EdgeShard* shards(Adjacency adjacency) const { return shards_[adjacency.number()].data(); }
  // By node index, over all partitions. Null unless the view samples by this node type's times.
  const int64_t* node_times(uint32_t type) const { return node_times_[type]; }

 private:
  const PartitionBook* book_;
  Mapping memory_;
  std::vector<std::vector<EdgeShard>> shards_;
  std::vector<const int64_t*> node_times_;
};

}  // namespace graphfeed
