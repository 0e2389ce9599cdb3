#pragma once

#include <span>

#include "graphfeed/partition_book/ids.h"
#include "graphfeed/sampler/kernels/scratch.h"

namespace graphfeed {

inline constexpr BatchPosition kAbsent = ~BatchPosition{0};

// The nodes of one type in the batch being built, numbered in order of first appearance.
//
// This is an open-addressing hash table, sized for the largest batch so far. If an array with an
// entry per node of the graph would be no larger, that array is used instead, as it is faster.
// Neither is cleared between batches: positions are stored above a base that rises with each batch,
// and anything below the base counts as empty.
template <typename Index>
class NodeTable {
 public:
  static constexpr uint64_t kMaxNodes = uint64_t{1} << 31;

  // A high `first_base` makes the base wrap early. It otherwise wraps every two billion nodes.
  explicit NodeTable(uint64_t graph_nodes, uint32_t first_base = 1)
      : graph_nodes_(graph_nodes), base_(first_base) {}

  void start_batch();

  // Streams each node's position to `positions`, adding those not seen before.
  void relabel(std::span<const Index> nodes, int64_t* positions);

  // Each node's position, or kAbsent.
  void find(std::span<const Index> nodes, BatchPosition* positions);

  // Valid until the next call of relabel().
  std::span<const Index> nodes() const { return {nodes_.data(), count_}; }

 private:
  struct Entry {
    Index node;
    uint32_t stamp;  // The base plus the position.
  };

  void make_room(uint64_t incoming);
  template <typename Stamps>
  void relabel_with(Stamps stamps, std::span<const Index> nodes, int64_t* positions);
  struct DirectStamps;
  struct HashedStamps;

  uint64_t graph_nodes_;
  uint32_t base_;
  BatchPosition count_ = 0;
  Scratch<Index> nodes_;
  Scratch<uint32_t> direct_;  // At most one of these two is in use.
  Scratch<Entry> hashed_;
};

}  // namespace graphfeed
