#include "graphfeed/sampler/expansions/node2vec.h"

#include <algorithm>

namespace graphfeed {
namespace {

// Each round gives the walks that are still waiting four times as many tries, so that the number of
// round trips hardly grows with the number of walks.
constexpr int64_t kGrowth = 4;
constexpr int64_t kMostTries = 1024;

}  // namespace

template <typename Index>
void BiasedStep<Index>::try_some(BatchDraft<Index>& draft, uint64_t key, int64_t tries,
                                 std::span<const Index> previous) {
  const LoaderPlan& plan = draft.plan();
  const Adjacency adjacency = plan.path_at(0);
  const double back = 1 / plan.options.walks().p();
  const double far = 1 / plan.options.walks().q();
  const double highest = std::max({back, 1.0, far});
  const Picks<Index>& picks = some_.propose(draft, adjacency, derive(key, 0), tries);
  pairs_.clear();
  doubts_.clear();
  const Index* proposed = picks.sources.data();
  for (size_t i = 0; i < picks.counts.size(); proposed += picks.counts[i++]) {
    const uint32_t number = some_.numbers[picks.position_of(i)];
    const uint64_t own_key = derive(derive(key, 1), some_.tags[picks.position_of(i)]);
    has_edges_[number] = picks.counts[i] > 0;
    for (uint32_t attempt = 0; attempt < picks.counts[i] && next_[number] == kNoNode<Index>;
         ++attempt) {
      const Index node = proposed[attempt];
      const double bar = fraction_of(derive(own_key, attempt)) * highest;
      if (previous[number] == kNoNode<Index> ||
          bar < (node == previous[number] ? back : std::min(1.0, far))) {
        next_[number] = node;
      } else if (node != previous[number] && bar < std::max(1.0, far)) {
        pairs_.push_back({adjacency.relation, node, previous[number]});
        doubts_.push_back({number, bar < 1});
      }
    }
  }
  const std::vector<uint8_t> is_near =
      has_edges(draft.cluster(), draft.view(), plan.view, pairs_, draft.cost);
  // Go backwards, so that each walk ends up with its first accepted try.
  const ExcludedEdges<Index>& excluded = draft.excluded({adjacency.relation});
  for (size_t i = pairs_.size(); i-- > 0;) {
    const bool is_hidden =
        !excluded.is_empty() && excluded.has(pairs_[i].source, pairs_[i].destination, 0);
    if ((is_near[i] && !is_hidden) == doubts_[i].is_taken_if_near)
      next_[doubts_[i].number] = pairs_[i].source;
  }
}

template <typename Index>
void BiasedStep<Index>::take(BatchDraft<Index>& draft, uint64_t key,
                             std::span<const Index> previous, Walkers<Index>& walkers) {
  next_.assign(previous.size(), kNoNode<Index>);
  has_edges_.resize(previous.size());
  waiting_ = walkers;
  for (int64_t round = 0, tries = 1; waiting_.size() > 0;
       ++round, tries = std::min(tries * kGrowth, kMostTries)) {
    for (const uint32_t number : waiting_.numbers) has_edges_[number] = false;
    const size_t at_once = kMostPairs / tries;
    for (size_t first = 0; first < waiting_.size(); first += at_once) {
      some_.resize(std::min(at_once, waiting_.size() - first));
      for (size_t i = 0; i < some_.size(); ++i) some_.copy(waiting_, first + i, i);
      try_some(draft, derive(key, round), tries, previous);
    }
    waiting_.filter([&](size_t i) {
      return has_edges_[waiting_.numbers[i]] && next_[waiting_.numbers[i]] == kNoNode<Index>;
    });
  }
  walkers.filter(
      [&](size_t i) { return (walkers.nodes[i] = next_[walkers.numbers[i]]) != kNoNode<Index>; });
}

template class BiasedStep<uint32_t>;
template class BiasedStep<uint64_t>;

}  // namespace graphfeed
