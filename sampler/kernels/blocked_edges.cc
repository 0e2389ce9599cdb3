#include "graphfeed/sampler/kernels/blocked_edges.h"

#include <algorithm>

#include "graphfeed/common/random.h"

namespace graphfeed {

void BlockedEdges::reset(std::span<const uint64_t> sums) {
  sums_ = sums;
  nodes_.assign(1, Node{});
  root_ = kNone;
}

void BlockedEdges::add(Gap gap) {
  const uint64_t before = gap.start == 0 ? 0 : sums_[gap.start - 1];
  const uint64_t weight = sums_[gap.start + gap.size - 1] - before;
  const Node node{gap, before, weight, weight, {kNone, kNone}};
  nodes_.push_back(node);
  root_ = insert(root_, nodes_.size() - 1);
}

uint32_t BlockedEdges::insert(uint32_t root, uint32_t added) {
  if (root == kNone) return added;
  Node& node = nodes_[root];
  node.total += nodes_[added].weight;
  const int side = nodes_[added].gap.start > node.gap.start ? 1 : 0;
  const uint32_t below = node.children[side] = insert(node.children[side], added);
  if (mix(below) <= mix(root)) return root;

  Node& risen = nodes_[below];
  node.children[side] = std::exchange(risen.children[1 - side], root);
  risen.total = node.total;
  node.total = node.weight + nodes_[node.children[0]].total + nodes_[node.children[1]].total;
  return below;
}

bool BlockedEdges::contains(uint64_t position) const {
  for (uint32_t next = root_; next != kNone;) {
    const Node& node = nodes_[next];
    if (position - node.gap.start < node.gap.size) return true;
    next = node.children[position > node.gap.start ? 1 : 0];
  }
  return false;
}

uint64_t BlockedEdges::position_at(uint64_t point) const {
  for (uint32_t next = root_; next != kNone;) {
    const Node& node = nodes_[next];
    const uint64_t earlier = nodes_[node.children[0]].total;
    const bool is_after = point + earlier >= node.weight_before;
    if (is_after) point += earlier + node.weight;
    next = node.children[is_after ? 1 : 0];
  }
  return std::ranges::upper_bound(sums_, point) - sums_.begin();
}

}  // namespace graphfeed
