#include "graphfeed/sampler/kernels/weighted_draws.h"

#include <algorithm>

#include "graphfeed/common/random.h"

namespace graphfeed {
namespace {

constexpr uint32_t kDrawsBetweenChecks = 1 << 12;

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
  blocked_.reset({sums_of(list), list.size});
  for (const Gap& gap : list.gaps) blocked_.add(gap);
  const uint64_t key = derive(rule.key, list.node);
  for (uint32_t i = 0; i < rule.fanout; ++i) {
    if (i % kDrawsBetweenChecks == kDrawsBetweenChecks - 1) check_still_wanted();
    uint64_t& position = positions[i];
    if (blocked_.contains(position)) {
      position = blocked_.position_at(
          reduce(derive(key, uint64_t{rule.fanout} + i), blocked_.open_weight()));
    }
    if (!rule.replace) blocked_.add({position, 1});
  }
}

}  // namespace graphfeed
