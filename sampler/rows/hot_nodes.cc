#include "graphfeed/sampler/rows/hot_nodes.h"

#include <algorithm>

namespace graphfeed {

HotNodes::HotNodes(const RangeMap& ranges, uint64_t count) : ranges_(ranges) {
  // Stop before any empty partitions at the end, which contain no node to look up.
  for (uint32_t part = 0; ranges.start(part) < ranges.total(); ++part)
    first_places_.push_back(static_cast<__uint128_t>(ranges.start(part)) * count / ranges.total());
  first_places_.push_back(count);
}

NodeIndex HotNodes::at(uint64_t place) const {
  const auto first = std::ranges::upper_bound(first_places_, place) - 1;
  return ranges_.start(first - first_places_.begin()) + (place - *first);
}

}  // namespace graphfeed
