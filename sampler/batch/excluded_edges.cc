#include "graphfeed/sampler/batch/excluded_edges.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "graphfeed/common/error.h"
#include "graphfeed/common/random.h"

namespace graphfeed {
namespace {

// For a node with fewer exclusions, sampling a copy costs less than restoring it.
constexpr int64_t kHubExclusions = 8;
// This many take about 100 MB and two seconds.
constexpr uint64_t kMostRepeatedExclusions = 1 << 22;

}  // namespace

template <typename Index>
uint64_t ExcludedEdges<Index>::bucket(NodeIndex node, int64_t time) const {
  return derive(time, node) >> shift_;
}

template <typename Index>
void ExcludedEdges<Index>::index() {
  std::ranges::sort(for_all_seeds_, {}, &Edge::destination);
  shift_ = std::countl_zero(uint64_t{4} * edges_.size() + 1);
  heads_.assign(edges_.empty() ? 0 : uint64_t{1} << (64 - shift_), kNone);
  for (uint32_t i = 0; i < edges_.size(); ++i)
    edges_[i].next = std::exchange(heads_[bucket(edges_[i].destination, edges_[i].time)], i);
}

template <typename Index>
bool ExcludedEdges<Index>::has(NodeIndex source, NodeIndex destination, int64_t time) const {
  for (uint32_t i = edges_.empty() ? kNone : heads_[bucket(destination, time)]; i != kNone;
       i = edges_[i].next) {
    if (edges_[i].destination == destination && edges_[i].source == source &&
        edges_[i].time == time)
      return true;
  }
  const auto into = std::ranges::equal_range(for_all_seeds_, destination, {}, &Edge::destination);
  return std::ranges::find(into, source, &Edge::source) != into.end();
}

template <typename Index>
void ExcludedEdges<Index>::apply(Frontier<Index>& frontier, size_t reach) {
  found_.clear();
  copies_.clear();
  for (Edge& edge : edges_) edge.original = kNone;
  for (uint32_t position = 0; !edges_.empty() && position < reach; ++position) {
    const Index node = frontier.nodes[position];
    const int64_t time = frontier.times.empty() ? 0 : frontier.times[position];
    const auto match_from = [&](uint32_t i) {
      while (i != kNone && (edges_[i].destination != node || edges_[i].time != time))
        i = edges_[i].next;
      return i;
    };
    const uint32_t first = match_from(heads_[bucket(node, time)]);
    if (first == kNone) continue;
    if (edges_[first].original != kNone) {
      copies_.push_back({position, edges_[first].original});
      continue;
    }
    const uint32_t kept_position = position - copies_.size();
    const auto start = std::ssize(found_);
    for (uint32_t i = first; i != kNone; i = match_from(edges_[i].next))
      found_.push_back({kept_position, edges_[i].source, time});
    // Copies with tags draw independently, so they must stay.
    if (std::ssize(found_) - start >= kHubExclusions && frontier.tags.empty())
      edges_[first].original = kept_position;
    std::sort(found_.begin() + start, found_.end());
    found_.erase(std::unique(found_.begin() + start, found_.end()), found_.end());
  }
  if (!copies_.empty()) remove_copies(frontier);
  if (!for_all_seeds_.empty()) find_for_all_seeds(frontier.nodes);
  frontier.exclusions = found_;
}

template <typename Index>
void ExcludedEdges<Index>::find_for_all_seeds(std::span<const Index> nodes) {
  const auto edges_into = [&](Index node) {
    return std::ranges::equal_range(for_all_seeds_, node, {}, &Edge::destination);
  };
  uint64_t count = 0;
  for (const Index node : nodes) count += edges_into(node).size();
  if (count > std::max<uint64_t>(for_all_seeds_.size(), kMostRepeatedExclusions)) {
    fail(ErrorCode::kResourceExhausted,
         "exclude_edges: each subgraph or walk that meets a node repeats its excluded edges, which "
         "makes {} in one hop (valid: at most {}); ask for fewer seeds, or store an edge_mask",
         count, kMostRepeatedExclusions);
  }
  for (uint64_t position = 0; position < nodes.size(); ++position) {
    for (const Edge& edge : edges_into(nodes[position]))
      found_.push_back({position, edge.source, edge.time});
  }
  std::sort(found_.begin(), found_.end());
  found_.erase(std::unique(found_.begin(), found_.end()), found_.end());
}

template <typename Index>
void ExcludedEdges<Index>::remove_copies(Frontier<Index>& frontier) {
  nodes_.clear();
  times_.clear();
  for (size_t position = 0; position < frontier.nodes.size(); ++position) {
    const size_t passed = position - nodes_.size();
    if (passed < copies_.size() && copies_[passed].position == position) continue;
    nodes_.push_back(frontier.nodes[position]);
    if (!frontier.times.empty()) times_.push_back(frontier.times[position]);
  }
  frontier.nodes = nodes_;
  frontier.times = times_;
}

template <typename Index>
const Picks<Index>* ExcludedEdges<Index>::restore(const Picks<Index>& picks, uint64_t max_edges) {
  if (copies_.empty()) return nullptr;
  std::vector<uint32_t> counts(nodes_.size());
  for (size_t i = 0; i < picks.counts.size(); ++i) counts[picks.position_of(i)] = picks.counts[i];
  std::vector<uint64_t> starts(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), uint64_t{0});
  restored_.clear();
  for (size_t position = 0, passed = 0; position < counts.size() + copies_.size(); ++position) {
    const bool is_copy = passed < copies_.size() && copies_[passed].position == position;
    const size_t from = is_copy ? copies_[passed++].original : position - passed;
    const uint32_t count = counts[from];
    check_edge_count(restored_.sources.size() + count, max_edges);
    restored_.counts.push_back(count);
    std::copy_n(picks.sources.data() + starts[from], count, std::back_inserter(restored_.sources));
    if (!picks.edges.empty())
      std::copy_n(picks.edges.data() + starts[from], count, std::back_inserter(restored_.edges));
  }
  return &restored_;
}

template class ExcludedEdges<uint32_t>;
template class ExcludedEdges<uint64_t>;

}  // namespace graphfeed
