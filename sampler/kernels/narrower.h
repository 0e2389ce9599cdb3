#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "graphfeed/sampler/kernels/candidates.h"
#include "graphfeed/sampler/kernels/draws.h"
#include "graphfeed/sampler/kernels/neighbor_picker.h"

namespace graphfeed {

// Takes out of a frontier's lists the edges that are too new, too old or excluded.
template <typename Index>
class Narrower {
 public:
  Narrower(const EdgeView& view, const Frontier<Index>& frontier)
      : book_(view.book()),
        frontier_(frontier),
        shards_(view.shards(frontier.rule.adjacency)),
        exclusions_(frontier.exclusions) {}

  // Call it for each group in order; `first` is the group's position in the frontier. The lists'
  // gaps are valid until the next call.
  void narrow(size_t first, std::span<Candidates> lists) {
    const v1::RegisterLoaderRequest& options = *frontier_.rule.options;
    const bool is_timed = lists.front().shard->times;
    if (is_timed) limit_by_time(lists, &frontier_.times[first], options.strict_time());
    if (!exclusions_.empty() && exclusions_.front().position < first + lists.size())
      exclude(first, lists);
    if (is_timed && options.has_time_window()) leave_out_old(first, lists);
  }

 private:
  // Old edges become a gap instead of being cut off, since weights are summed from a list's start.
  void leave_out_old(size_t first, std::span<Candidates> lists) {
    Lanes<uint64_t> counts;
    count_too_old(lists, &frontier_.times[first], frontier_.rule.options->time_window(),
                  counts.data());
    for (size_t lane = 0; lane < lists.size(); ++lane) {
      if (counts[lane] == 0) continue;
      Candidates& list = lists[lane];
      std::vector<Gap>& gaps = gaps_[lane];
      gaps.resize(list.gaps.size());
      std::erase_if(gaps, [&](const Gap& gap) { return gap.start < counts[lane]; });
      gaps.insert(gaps.begin(), {0, counts[lane]});
      list.gaps = gaps;
      list.open = list.size;
      for (const Gap& gap : gaps) list.open -= gap.size;
    }
  }

  void exclude(size_t first, std::span<Candidates> lists) {
    const auto end = std::ranges::find_if(
        exclusions_, [&](const Exclusion& each) { return each.position >= first + lists.size(); });
    const std::span own(exclusions_.begin(), end);
    exclusions_ = exclusions_.subspan(own.size());
    for (const Exclusion& exclusion : own) {
      const Candidates& list = lists[exclusion.position - first];
      for (uint64_t i = 0; i < std::min<uint64_t>(list.size, 256); i += kCacheLine / sizeof(Index))
        prefetch(list.sources<Index>() + i);
    }
    for (auto& gaps : gaps_) gaps.clear();
    for (size_t i = 0; i < own.size(); ++i) {
      const auto [position, source, time] = own[i];
      std::vector<Gap>& gaps = gaps_[position - first];
      const Gap gap = find_source<Index>(book_, lists[position - first], source, time);
      // If edges have no times, exclusions that differ only in time find the same gap.
      const bool repeated =
          !gaps.empty() && own[i - 1].source == source && gaps.back().start == gap.start;
      if (gap.size > 0 && !repeated) gaps.push_back(gap);
    }
    for (size_t lane = 0; lane < lists.size(); ++lane) {
      std::ranges::sort(gaps_[lane], {}, &Gap::start);
      lists[lane].gaps = gaps_[lane];
      uint64_t free_from = 0;
      for (const Gap& gap : gaps_[lane]) {
        // Gaps can overlap only if the sources are out of order.
        if (gap.start < std::exchange(free_from, gap.start + gap.size))
          fail_bad_order(book_, lists[lane].shard->stored, lists[lane].shard - shards_);
        lists[lane].open -= gap.size;
      }
    }
  }

  const PartitionBook& book_;
  const Frontier<Index>& frontier_;
  const EdgeShard* shards_;
  std::span<const Exclusion> exclusions_;  // Those not yet applied.
  Lanes<std::vector<Gap>> gaps_;
};

}  // namespace graphfeed
