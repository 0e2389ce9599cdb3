#pragma once

#include "graphfeed/sampler/kernels/neighbor_picker.h"

namespace graphfeed {

// Some of a frontier's nodes, with their times and tags.
template <typename Index>
struct SomeNodes {
  void take(const Frontier<Index>& frontier, std::span<const uint32_t> positions) {
    const auto take_from = [&](auto all, auto& own) {
      own.resize(all.empty() ? 0 : positions.size());
      for (size_t i = 0; i < own.size(); ++i) own[i] = all[positions[i]];
    };
    take_from(frontier.nodes, nodes);
    take_from(frontier.times, times);
    take_from(frontier.tags, tags);
  }

  Scratch<Index> nodes;
  Scratch<int64_t> times;
  Scratch<uint64_t> tags;
};

// Selects the exclusions of the nodes at `positions`, which must increase, and renumbers them to
// match that list.
inline void take_exclusions(std::span<const Exclusion> all, std::span<const uint32_t> positions,
                            Scratch<Exclusion>& taken) {
  taken.clear();
  auto found = positions.begin();
  for (const auto& [position, source, time] : all) {
    while (found != positions.end() && *found < position) ++found;
    if (found != positions.end() && *found == position)
      taken.push_back({static_cast<uint64_t>(found - positions.begin()), source, time});
  }
}

// Compares addresses, not contents. Relations into one node type share the same list of nodes.
template <typename Index>
bool have_same_nodes(const Frontier<Index>& one, const Frontier<Index>& other) {
  return one.nodes.data() == other.nodes.data() && one.nodes.size() == other.nodes.size() &&
         one.times.data() == other.times.data() && one.tags.data() == other.tags.data();
}

}  // namespace graphfeed
