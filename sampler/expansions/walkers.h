#pragma once

#include "graphfeed/sampler/batch/batch_draft.h"

// Code that the walk and visit expansions share.
namespace graphfeed {

// Sets the plan's path from the metapath, or from the graph's only relation. With `is_out`, walk
// steps go along the edges. Otherwise they go against them, from the last relation to the first.
void resolve_path(const Schema& schema, const v1::RegisterLoaderRequest& options, bool is_out,
                  LoaderPlan& plan);
// Whether the path ends at the type that it starts from.
bool is_round_trip(const Schema& schema, const LoaderPlan& plan);
// The node type that a walk is at after `steps` walk steps.
uint32_t type_after(const Schema& schema, const LoaderPlan& plan, uint64_t steps);

void check_restart(double restart);

template <typename Index>
inline constexpr Index kNoNode = ~Index{0};

// A uniform number in [0, 1).
constexpr double fraction_of(uint64_t random) {
  return static_cast<double>(random >> 11) * 0x1p-53;
}

// A group of walks that advance together, so that their cache misses overlap and each walk step
// takes one round trip.
template <typename Index>
struct Walkers {
  // How many walks to take at once. On a single host they should fit in the CPU cache.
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

  // Draws `count` neighbours for each walker, with replacement, or none at a dead end.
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

  // Moves each walker to a neighbour, and drops the walkers at a dead end.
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
  Scratch<uint64_t> tags;     // Each walker's random draws depend on its tag.
  Scratch<uint32_t> numbers;  // The caller's number for each walker.
  Scratch<int64_t> times;     // Empty without `time`.
};

}  // namespace graphfeed
