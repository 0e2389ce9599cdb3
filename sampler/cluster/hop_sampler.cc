#include "graphfeed/sampler/cluster/hop_sampler.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <numeric>

#include "graphfeed/sampler/cluster/hop_request.h"

namespace graphfeed {
namespace {

// A node has few picks, so a call to memmove would cost more than the copy itself.
template <typename T>
void copy_short(const T* from, uint32_t count, T* to) {
  constexpr uint32_t kPiece = 4;
  if (count < kPiece) [[unlikely]] {
    std::copy_n(from, count, to);
    return;
  }
  for (uint32_t i = 0; i + kPiece < count; i += kPiece)
    std::memcpy(to + i, from + i, kPiece * sizeof(T));
  std::memcpy(to + count - kPiece, from + count - kPiece, kPiece * sizeof(T));
}

// Groups the positions by holder. Returns the start of each holder's group, and then the total.
std::vector<uint32_t> group_by_holder(std::span<const uint16_t> holders, uint32_t count,
                                      Scratch<uint32_t>& order) {
  // With few holders, updates of the same cursor stall each other, so a pass per holder is faster.
  constexpr uint32_t kMostPasses = 8;
  std::vector<uint32_t> starts(count + 1);
  order.resize(holders.size() + 1);
  if (count > kMostPasses) {
    for (const uint16_t holder : holders) ++starts[holder + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<uint32_t> cursors = starts;
    for (uint32_t i = 0; i < holders.size(); ++i) order[cursors[holders[i]]++] = i;
    return starts;
  }
  uint32_t* next = order.data();
  for (uint32_t holder = 0; holder < count; starts[++holder] = next - order.data()) {
    for (uint32_t i = 0; i < holders.size(); ++i) {
      *next = i;
      next += holders[i] == holder;
    }
  }
  return starts;
}

}  // namespace

template <typename Index>
void HopSampler<Index>::divide(const Frontier<Index>& frontier, Division& division) {
  const PartitionBook& book = cluster_.book();
  const RangeMap& ranges = book.node_ranges(book.manifest().listed_type(frontier.rule.adjacency));
  const std::span<const Index> nodes = frontier.nodes;
  holders_.resize(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i)
    holders_[i] = cluster_.holder_of(ranges.partition_of(nodes[i]));
  division.starts = group_by_holder(holders_, shares_.size(), division.order);
  division.by_holder.resize(shares_.size());
  for (uint32_t holder = 0; holder < shares_.size(); ++holder)
    division.by_holder[holder].take(frontier, division.positions_of(holder));
}

template <typename Index>
void HopSampler<Index>::split(std::span<const Frontier<Index>> frontiers) {
  division_of_.clear();
  for (size_t i = 0, used = 0; i < frontiers.size(); ++i) {
    size_t found = 0;
    while (found < used && !have_same_nodes(frontiers[divisions_[found].frontier], frontiers[i]))
      ++found;
    if (found == used) {
      if (divisions_.size() < ++used) divisions_.emplace_back();
      divisions_[found].frontier = i;
      divide(frontiers[i], divisions_[found]);
    }
    division_of_.push_back(&divisions_[found]);
  }
  for (uint32_t holder = 0; holder < shares_.size(); ++holder) {
    Share& share = shares_[holder];
    share.frontiers.clear();
    share.exclusions.resize(frontiers.size());
    share.picks.resize(frontiers.size());
    for (size_t i = 0; i < frontiers.size(); ++i) {
      const SomeNodes<Index>& own = division_of_[i]->by_holder[holder];
      take_exclusions(frontiers[i].exclusions, division_of_[i]->positions_of(holder),
                      share.exclusions[i]);
      share.frontiers.push_back(
          {frontiers[i].rule, own.nodes, own.times, share.exclusions[i], own.tags});
      share.picks[i].clear();
    }
  }
}

// Gives a narrowed frontier's result the positions of all holders' nodes, in order.
template <typename Index>
void HopSampler<Index>::list_narrowed(size_t position) {
  Scratch<uint32_t>& all = results_[position].positions;
  for (uint32_t holder = 0; holder < shares_.size(); ++holder) {
    const Picks<Index>& picks = shares_[holder].picks[position];
    const auto own = division_of_[position]->positions_of(holder);
    for (size_t i = 0; i < picks.counts.size(); ++i) all.push_back(own[picks.position_of(i)]);
  }
  std::ranges::sort(all);
  places_.resize(division_of_[position]->order.size());
  for (uint32_t place = 0; place < all.size(); ++place) places_[all[place]] = place;
}

template <typename Index>
void HopSampler<Index>::merge(const Frontier<Index>& frontier, size_t position) {
  Picks<Index>& merged = results_[position];
  merged.clear();
  uint64_t nodes = 0;
  uint64_t total = 0;
  for (const Share& share : shares_) {
    nodes += share.picks[position].counts.size();
    total += share.picks[position].sources.size();
  }
  check_edge_count(total, frontier.rule.max_edges);
  const bool is_whole = nodes == frontier.nodes.size();
  if (!is_whole) list_narrowed(position);
  // Calls visit(picks, place_of) for each holder. place_of(i) is where its i-th count goes.
  const auto for_each_share = [&](auto visit) {
    for (uint32_t holder = 0; holder < shares_.size(); ++holder) {
      const Picks<Index>& picks = shares_[holder].picks[position];
      const uint32_t* const own = division_of_[position]->positions_of(holder).data();
      is_whole ? visit(picks, [own](size_t i) { return own[i]; })
               : visit(picks, [&](size_t i) { return places_[own[picks.position_of(i)]]; });
    }
  };

  merged.counts.resize(nodes);
  for_each_share([&](const Picks<Index>& picks, auto place_of) {
    for (size_t i = 0; i < picks.counts.size(); ++i) merged.counts[place_of(i)] = picks.counts[i];
  });
  starts_.resize(nodes);
  std::exclusive_scan(merged.counts.begin(), merged.counts.end(), starts_.begin(), 0U);
  merged.sources.resize(total);
  merged.edges.resize(frontier.rule.want_edges ? total : 0);
  for_each_share([&](const Picks<Index>& picks, auto place_of) {
    const auto spread = [&](const auto* from, auto* to) {
      for (size_t i = 0; i < picks.counts.size(); from += picks.counts[i++])
        copy_short(from, picks.counts[i], to + starts_[place_of(i)]);
    };
    spread(picks.sources.data(), merged.sources.data());
    if (frontier.rule.want_edges) spread(picks.edges.data(), merged.edges.data());
  });
}

template <typename Index>
std::span<const Picks<Index>> HopSampler<Index>::sample(const EdgeView& view,
                                                        const v1::EdgeViewSpec& spec,
                                                        std::span<const Frontier<Index>> frontiers,
                                                        BatchCost& cost, uint64_t most_edges) {
  check_still_wanted();
  if (results_.size() < frontiers.size()) results_.resize(frontiers.size());
  const auto results = std::span(results_).first(frontiers.size());
  if (cluster_.book().holds_all()) {
    held_.pick(view, frontiers, results, true, most_edges);
    return results;
  }

  split(frontiers);
  std::list<HopRequest<Index>> requests;
  for (uint32_t holder = Cluster::kLocal + 1; cluster_.has_peers() && holder < shares_.size();
       ++holder) {
    Share& share = shares_[holder];
    if (std::ranges::any_of(share.frontiers, [](const auto& own) { return !own.nodes.empty(); }))
      requests.emplace_back(cluster_, holder, spec, share.frontiers, share.picks);
  }
  held_.pick(view, shares_[Cluster::kLocal].frontiers, shares_[Cluster::kLocal].picks, true,
             most_edges);
  for (HopRequest<Index>& request : requests) request.wait(cost);
  cost.round_trips += !requests.empty();
  for (size_t i = 0; i < frontiers.size(); ++i) merge(frontiers[i], i);
  return results;
}

template class HopSampler<uint32_t>;
template class HopSampler<uint64_t>;

}  // namespace graphfeed
