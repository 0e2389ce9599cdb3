#include "graphfeed/sampler/kernels/weighted_draws.h"

#include <algorithm>

#include "graphfeed/common/random.h"

namespace graphfeed {
namespace {

const uint64_t* sums_of(const Candidates& list) { return list.shard->weight_sums + list.first; }

bool surely_distinct(std::span<const uint64_t> positions) {
  if (positions.size() > kMaxGroupFanout) return false;
  bool repeated = false;
  for (size_t i = 1; i < positions.size(); ++i) {
    for (size_t earlier = 0; earlier < i; ++earlier) repeated |= positions[earlier] == positions[i];
  }
  return !repeated;
}

}  // namespace

// Every draw is first made from the whole list, so that all searches are independent.
void WeightedDraws::draw(const DrawRule& rule, std::span<const Candidates* const> lists,
                         Scratch<uint64_t>& positions) {
  for (const Candidates* list : lists) prefetch(sums_of(*list) + list->size - 1);
  searches_.resize(lists.size() * rule.fanout);
  Search<uint64_t>* search = searches_.data();
  for (const Candidates* list : lists) {
    const uint64_t key = derive(rule.key, list->node);
    const uint64_t total = sums_of(*list)[list->size - 1];
    for (uint32_t i = 0; i < rule.fanout; ++i)
      *search++ = {sums_of(*list), list->size, reduce(derive(key, i), total)};
  }
  find_upper_bounds<uint64_t>(searches_);

  search = searches_.data();
  for (const Candidates* list : lists) {
    positions.resize(positions.size() + rule.fanout);
    const auto drawn = std::span(positions).last(rule.fanout);
    for (uint64_t& position : drawn) position = search++->found - sums_of(*list);
    if (!list->gaps.empty() || !(rule.replace || surely_distinct(drawn)))
      redraw_blocked(rule, *list, drawn);
  }
}

// A draw that hit a gap or a taken edge is made again, from exactly the weight that is left. The
// two tries together give each open edge its share of that weight.
void WeightedDraws::redraw_blocked(const DrawRule& rule, const Candidates& list,
                                   std::span<uint64_t> positions) {
  const std::span sums(sums_of(list), list.size);
  const auto weight_before = [&](uint64_t position) {
    return position == 0 ? 0 : sums[position - 1];
  };
  const auto weight_of = [&](Gap gap) {
    return weight_before(gap.start + gap.size) - weight_before(gap.start);
  };
  const auto after = [&](uint64_t position) {
    return std::ranges::upper_bound(blocked_, position, {}, &Gap::start);
  };

  blocked_.assign(list.gaps.begin(), list.gaps.end());
  uint64_t left = sums.back();
  for (const Gap& gap : blocked_) left -= weight_of(gap);
  for (uint32_t i = 0; i < rule.fanout; ++i) {
    uint64_t& position = positions[i];
    const auto next = after(position);
    if (next != blocked_.begin() && position - next[-1].start < next[-1].size) {
      uint64_t point = reduce(derive(derive(rule.key, list.node), uint64_t{rule.fanout} + i), left);
      for (const Gap& gap : blocked_) {
        if (point < weight_before(gap.start)) break;
        point += weight_of(gap);
      }
      position = std::ranges::upper_bound(sums, point) - sums.begin();
    }
    if (rule.replace) continue;
    blocked_.insert(after(position), {position, 1});
    left -= weight_of({position, 1});
  }
}

}  // namespace graphfeed
