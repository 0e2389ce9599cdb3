#pragma once

#include <vector>

#include "graphfeed/sampler/kernels/neighbor_picker.h"

namespace graphfeed {

// The edges of one relation that a batch must not sample, identified by their ends and their seed's
// time. For the relation's out-edges, the ends are swapped.
template <typename Index>
class ExcludedEdges {
 public:
  void clear() {
    edges_.clear();
    for_all_seeds_.clear();
  }
  // Excludes an edge for the seeds that have this time.
  void add(NodeIndex source, NodeIndex destination, int64_t time) {
    edges_.push_back({destination, time, source});
  }
  // Excludes an edge for every seed, at any hop. `time` is the edge's time.
  void add_for_all_seeds(NodeIndex source, NodeIndex destination, int64_t time) {
    for_all_seeds_.push_back({destination, time, source});
  }
  // Builds the look-up structures. Call it after the last edge is added.
  void index();

  bool is_empty() const { return edges_.empty() && for_all_seeds_.empty(); }
  // Whether a seed with this time must leave out any edge with these ends.
  bool has(NodeIndex source, NodeIndex destination, int64_t time) const;

  // Sets the frontier's exclusions, which are valid until the next call. Only the frontier's first
  // `reach` nodes can be ends of edges given to add().
  //
  // With `time`, a hub can be in the frontier once for each of its many excluded edges. Its copies
  // would all pick the same edges, so to keep the work linear they are removed from the frontier,
  // and restore() puts their picks back.
  void apply(Frontier<Index>& frontier, size_t reach);
  // The picks for the frontier as it was before apply(). Null if no copies were removed.
  const Picks<Index>* restore(const Picks<Index>& picks, uint64_t max_edges);

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};

  struct Edge {
    NodeIndex destination;
    int64_t time;
    NodeIndex source;
    uint32_t next = kNone;      // In the same bucket.
    uint32_t original = kNone;  // On a hub's first edge: where its copies get their picks.
  };
  struct Copy {
    uint32_t position;  // In the whole frontier.
    uint32_t original;  // In the frontier without copies.
  };

  uint64_t bucket(NodeIndex node, int64_t time) const;
  void remove_copies(Frontier<Index>& frontier);
  void find_for_all_seeds(std::span<const Index> nodes);

  std::vector<Edge> edges_;
  std::vector<Edge> for_all_seeds_;  // In order of destination.
  std::vector<uint32_t> heads_;
  int shift_ = 0;
  std::vector<Exclusion> found_;
  std::vector<Copy> copies_;
  std::vector<Index> nodes_;
  std::vector<int64_t> times_;
  Picks<Index> restored_;
};

}  // namespace graphfeed
