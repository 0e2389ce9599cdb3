#pragma once

#include "graphfeed/sampler/batch/batch_draft.h"

// What walks and visits share.
namespace graphfeed {

// The metapath, or the only relation, as the steps of a walk. Those go along the edges if `is_out`,
// and otherwise against them, from the last relation to the first.
void resolve_path(const Schema& schema, const v1::RegisterLoaderRequest& options, bool is_out,
                  LoaderPlan& plan);
// Whether the path ends at the type that it starts from.
bool is_round_trip(const Schema& schema, const LoaderPlan& plan);
// The type that a walk is at after so many steps.
uint32_t type_after(const Schema& schema, const LoaderPlan& plan, uint64_t steps);

void check_restart(double restart);

template <typename Index>
inline constexpr Index kNoNode = ~Index{0};

// A number from 0 up to 1.
constexpr double fraction_of(uint64_t random) {
  return static_cast<double>(random >> 11) * 0x1p-53;
}

// Walks that take their steps together, so that their cache misses overlap and each step is one
// round trip.
template <typename Index>
struct Walkers {
  // How many to take at once. On one host they should stay in the cache.
  static size_t most(const Cluster& cluster) {
    return cluster.book().holds_all() ? 1 << 12 : 1 << 20;
  }

  size_t size() const { return nodes.size(); }

  void resize(size_t count) {
    nodes.resize(count);
    tags.resize(count);
    numbers.resize(count);
    if (!times.empty()) times.resize(count);
  }

  void copy(const Walkers& from, size_t walker, size_t to) {
    nodes[to] = from.nodes[walker];
    tags[to] = from.tags[walker];
    numbers[to] = from.numbers[walker];
    if (!times.empty()) times[to] = from.times[walker];
  }

  // Keeps the walkers for which keeps(walker) holds.
  template <typename Keeps>
  void filter(Keeps keeps) {
    size_t kept = 0;
    for (size_t walker = 0; walker < size(); ++walker) {
      const bool is_kept = keeps(walker);
      copy(*this, walker, kept);
      kept += is_kept;
    }
    resize(kept);
  }

  // So many neighbours for each, with replacement, or none at a dead end.
  const Picks<Index>& propose(BatchDraft<Index>& draft, Adjacency adjacency, uint64_t key,
                              int64_t count) const {
    Frontier<Index> frontier{
        {adjacency, count, true, key, false, kMaxHopEdges, &draft.plan().options},
        nodes,
        times,
        {},
        tags};
    draft.excluded(adjacency).apply(frontier, size());
    return *draft.pick({&frontier, 1}).front();
  }

  // Moves each to a neighbour, and drops those at a dead end.
  void step(BatchDraft<Index>& draft, Adjacency adjacency, uint64_t key) {
    const Picks<Index>& picks = propose(draft, adjacency, key, 1);
    if (picks.sources.size() < size()) {
      size_t kept = 0;
      for (size_t i = 0; i < picks.counts.size(); ++i) {
        copy(*this, picks.position_of(i), kept);
        kept += picks.counts[i];
      }
      resize(kept);
    }
    std::ranges::copy(picks.sources, nodes.begin());
  }

  Scratch<Index> nodes;
  Scratch<uint64_t> tags;     // They decide the draws.
  Scratch<uint32_t> numbers;  // The caller's own.
  Scratch<int64_t> times;     // Empty without `time`.
};

}  // namespace graphfeed
