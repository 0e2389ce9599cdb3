#include "graphfeed/sampler/batch/drawn_edges.h"

#include <algorithm>
#include <numeric>

#include "graphfeed/common/simd.h"
#include "graphfeed/sampler/kernels/neighbor_picker.h"

namespace graphfeed {

void DrawnEdges::start_batch() {
  edges.clear();
  pairs_.start_batch();
  first_drawn_out_.clear();
}

void DrawnEdges::add(std::span<const int64_t> ends, std::span<const EdgeIndex> indexes,
                     bool are_out, bool once) {
  const size_t first = edges.size();
  const size_t count = ends.size() / 2;
  check_edge_count(first + count, kMaxHopEdges);
  const int64_t* sources = ends.data() + (are_out ? count : 0);
  const int64_t* destinations = ends.data() + (are_out ? 0 : count);
  edges.resize(first + count);
  for (size_t i = 0; i < count; ++i) {
    edges[first + i] = {static_cast<BatchPosition>(sources[i]),
                        static_cast<BatchPosition>(destinations[i]),
                        indexes.empty() ? 0 : indexes[i]};
  }
  if (once) drop_repeats(first, are_out);
}

void DrawnEdges::drop_repeats(size_t first, bool are_out) {
  keys_.resize(edges.size() - first);
  numbers_.resize(keys_.size());
  std::transform(
      edges.data() + first, edges.data() + edges.size(), keys_.begin(),
      [](const DrawnEdge& edge) { return uint64_t{edge.destination} << 32 | edge.source; });
  pairs_.relabel(keys_, numbers_.data());
  stream_fence();
  first_drawn_out_.resize(pairs_.nodes().size(), are_out);
  size_t kept = first;
  for (size_t i = 0; i < keys_.size(); ++i) {
    edges[kept] = edges[first + i];
    kept += first_drawn_out_[numbers_[i]] == are_out;
  }
  edges.resize(kept);
}

void DrawnEdges::sort_by(BatchPosition DrawnEdge::* end, uint64_t nodes) {
  // A rare relation should not pay for a pass over all the batch's nodes.
  constexpr uint64_t kNodesPerEdge = 32;
  if (edges.size() * kNodesPerEdge < nodes) {
    std::ranges::stable_sort(edges, {}, end);
    return;
  }
  starts_.assign(nodes, 0);
  for (const DrawnEdge& edge : edges) ++starts_[edge.*end];
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), 0U);
  sorted_.resize(edges.size());
  for (const DrawnEdge& edge : edges) sorted_[starts_[edge.*end]++] = edge;
  edges.swap(sorted_);
}

}  // namespace graphfeed
