#include "graphfeed/sampler/kernels/node_table.h"

#include <algorithm>
#include <bit>

#include "graphfeed/common/error.h"
#include "graphfeed/common/random.h"
#include "graphfeed/common/simd.h"

namespace graphfeed {
namespace {

constexpr uint64_t kSmallestTable = 1024;

}  // namespace

template <typename Index>
struct NodeTable<Index>::DirectStamps {
  explicit DirectStamps(NodeTable& table) : stamps(table.direct_.data()) {}

  const void* first_probe(Index node) const { return stamps + node; }
  uint32_t& claim(Index node) const { return stamps[node]; }

  uint32_t* stamps;
};

template <typename Index>
struct NodeTable<Index>::HashedStamps {
  explicit HashedStamps(NodeTable& table)
      : entries(table.hashed_.data()),
        mask(table.hashed_.size() - 1),
        shift(std::countl_zero(mask)),
        base(table.base_) {}

  uint64_t home(Index node) const { return node * kGoldenGamma >> shift; }
  const void* first_probe(Index node) const { return entries + home(node); }

  uint32_t& claim(Index node) const {
    uint64_t slot = home(node);
    // One branch for both tests: whether a node is new is unpredictable, but a collision is rare.
    while (((entries[slot].node ^ node) & -static_cast<Index>(entries[slot].stamp >= base)) != 0) {
      slot = (slot + 1) & mask;
    }
    entries[slot].node = node;
    return entries[slot].stamp;
  }

  Entry* entries;
  uint64_t mask;
  int shift;
  uint32_t base;
};

template <typename Index>
void NodeTable<Index>::start_batch() {
  base_ += std::exchange(count_, 0);
  if (base_ < kMaxNodes) return;
  std::ranges::fill(direct_, 0);
  std::ranges::fill(hashed_, Entry{});
  base_ = 1;
}

template <typename Index>
void NodeTable<Index>::make_room(uint64_t incoming) {
  const uint64_t most = std::min(count_ + incoming, graph_nodes_);
  if (most > kMaxNodes) {
    fail(ErrorCode::kResourceExhausted, "a batch may have at most {} nodes of a type", kMaxNodes);
  }
  // relabel_with writes one past the last node.
  if (nodes_.size() <= most) nodes_.resize(most + 1);
  // `most` counts every incoming node as new, so the real load is well under three quarters.
  const uint64_t capacity = std::max(std::bit_ceil(most + most / 3 + 1), kSmallestTable);
  if (!direct_.empty() || hashed_.size() >= capacity) return;

  const auto refill = [&](auto stamps) {
    for (BatchPosition i = 0; i < count_; ++i) stamps.claim(nodes_[i]) = base_ + i;
  };
  hashed_ = Scratch<Entry>();
  if (graph_nodes_ * sizeof(uint32_t) <= capacity * sizeof(Entry)) {
    direct_.assign(graph_nodes_, 0);
    refill(DirectStamps(*this));
  } else {
    hashed_.assign(capacity, Entry{});
    refill(HashedStamps(*this));
  }
}

template <typename Index>
template <typename Stamps>
void NodeTable<Index>::relabel_with(Stamps stamps, std::span<const Index> nodes,
                                    int64_t* positions) {
  const uint32_t base = base_;
  Index* seen = nodes_.data();
  uint32_t count = count_;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (i + kPrefetchDistance < nodes.size())
      prefetch(stamps.first_probe(nodes[i + kPrefetchDistance]));
    const Index node = nodes[i];
    uint32_t& stamp = stamps.claim(node);
    // An old stamp wraps round to a huge position, so this needs no branch.
    const BatchPosition position = std::min(stamp - base, count);
    stamp = base + position;
    seen[count] = node;
    count += position == count;
    stream_store(positions + i, position);
  }
  count_ = count;
}

template <typename Index>
void NodeTable<Index>::relabel(std::span<const Index> nodes, int64_t* positions) {
  if (nodes.empty()) return;
  make_room(nodes.size());
  if (direct_.empty()) return relabel_with(HashedStamps(*this), nodes, positions);
  relabel_with(DirectStamps(*this), nodes, positions);
}

template <typename Index>
void NodeTable<Index>::find(std::span<const Index> nodes, BatchPosition* positions) {
  // claim() leaves an entry empty unless a stamp is written, so it also serves for look-ups.
  const auto find_with = [&](auto stamps) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (i + kPrefetchDistance < nodes.size())
        prefetch(stamps.first_probe(nodes[i + kPrefetchDistance]));
      const BatchPosition position = stamps.claim(nodes[i]) - base_;
      positions[i] = position < count_ ? position : kAbsent;
    }
  };
  if (count_ == 0) {
    std::fill_n(positions, nodes.size(), kAbsent);
  } else {
    // With many look-ups, it pays to enlarge the hash table to reduce collisions.
    make_room(std::min({nodes.size(), uint64_t{8} * count_, kMaxNodes - count_}));
    direct_.empty() ? find_with(HashedStamps(*this)) : find_with(DirectStamps(*this));
  }
}

template class NodeTable<uint32_t>;
template class NodeTable<uint64_t>;

}  // namespace graphfeed
