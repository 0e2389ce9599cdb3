#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "graphfeed/common/random.h"
#include "graphfeed/sampler/neighbor_picker.h"

namespace graphfeed {

// The edges of one relation that a batch must not sample, by their ends and their seed's time.
class ExcludedEdges {
 public:
  void clear() { edges_.clear(); }
  void add(NodeIndex source, NodeIndex destination, int64_t time) {
    edges_.push_back({destination, time, source});
  }

  // Call it after the last add().
  void index() {
    shift_ = std::countl_zero(uint64_t{4} * edges_.size() + 1);
    heads_.assign(edges_.empty() ? 0 : uint64_t{1} << (64 - shift_), kNone);
    for (uint32_t i = 0; i < edges_.size(); ++i)
      edges_[i].next = std::exchange(heads_[bucket(edges_[i].destination, edges_[i].time)], i);
  }

  // Those that lead to any of `nodes`, valid until the next call. `times` is empty or has one each.
  template <typename Index>
  std::span<const Exclusion> into(std::span<const Index> nodes, std::span<const int64_t> times) {
    found_.clear();
    for (uint64_t position = 0; !edges_.empty() && position < nodes.size(); ++position) {
      const int64_t time = times.empty() ? 0 : times[position];
      const auto first = std::ssize(found_);
      for (uint32_t i = heads_[bucket(nodes[position], time)]; i != kNone; i = edges_[i].next) {
        if (edges_[i].destination == nodes[position] && edges_[i].time == time)
          found_.push_back({position, edges_[i].source});
      }
      if (std::ssize(found_) - first < 2) continue;
      std::sort(found_.begin() + first, found_.end());
      found_.erase(std::unique(found_.begin() + first, found_.end()), found_.end());
    }
    return found_;
  }

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};

  struct Edge {
    NodeIndex destination;
    int64_t time;
    NodeIndex source;
    uint32_t next = kNone;  // In the same bucket.
  };

  uint64_t bucket(NodeIndex node, int64_t time) const { return derive(time, node) >> shift_; }

  std::vector<Edge> edges_;
  std::vector<uint32_t> heads_;
  int shift_ = 0;
  std::vector<Exclusion> found_;
};

}  // namespace graphfeed
