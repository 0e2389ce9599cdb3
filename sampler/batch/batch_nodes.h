#pragma once

#include <bit>
#include <span>

#include "graphfeed/sampler/kernels/node_table.h"

namespace graphfeed {

// When each seed has a separate subgraph, a node and its seed's number are packed into one key of
// at most this many bits.
inline constexpr int kSeedAndNodeBits = 60;

// The nodes of one type in the batch being built: each once, or once for each seed.
template <typename Index>
class BatchNodes {
 public:
  explicit BatchNodes(uint64_t graph_nodes)
      : node_bits_(std::bit_width(graph_nodes)),
        table_(graph_nodes),
        keyed_table_(uint64_t{1} << kSeedAndNodeBits) {}

  void start_batch(bool per_seed) {
    per_seed_ = per_seed;
    per_seed ? keyed_table_.start_batch() : table_.start_batch();
    nodes_.clear();
    seeds_.clear();
  }

  // Adds the new nodes, and streams each node's position to `positions`. `seeds` is read only if
  // each seed has a separate subgraph.
  void add(std::span<const Index> nodes, std::span<const uint32_t> seeds, int64_t* positions) {
    if (!per_seed_) return table_.relabel(nodes, positions);
    keyed_table_.relabel(keys_of(nodes, seeds), positions);
    const std::span<const uint64_t> all = keyed_table_.nodes();
    const size_t known = nodes_.size();
    nodes_.resize(all.size());
    seeds_.resize(all.size());
    for (size_t i = known; i < all.size(); ++i) {
      nodes_[i] = all[i] & ((uint64_t{1} << node_bits_) - 1);
      seeds_[i] = all[i] >> node_bits_;
    }
  }

  // Looks up positions without adding nodes. A node that is not in the batch gets kAbsent.
  void find(std::span<const Index> nodes, std::span<const uint32_t> seeds,
            BatchPosition* positions) {
    per_seed_ ? keyed_table_.find(keys_of(nodes, seeds), positions) : table_.find(nodes, positions);
  }

  // Both are valid until the next add(). A seed's number is its position among all the batch's
  // seeds.
  std::span<const Index> nodes() const { return per_seed_ ? nodes_ : table_.nodes(); }
  std::span<const uint32_t> seeds() const { return seeds_; }

 private:
  std::span<const uint64_t> keys_of(std::span<const Index> nodes, std::span<const uint32_t> seeds) {
    keys_.resize(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i)
      keys_[i] = uint64_t{seeds[i]} << node_bits_ | nodes[i];
    return keys_;
  }

  int node_bits_;
  bool per_seed_ = false;
  NodeTable<Index> table_;
  NodeTable<uint64_t> keyed_table_;
  Scratch<uint64_t> keys_;
  Scratch<Index> nodes_;
  Scratch<uint32_t> seeds_;
};

}  // namespace graphfeed
