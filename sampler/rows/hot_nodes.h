#pragma once

#include <span>
#include <vector>

#include "graphfeed/partition_book/ids.h"
#include "graphfeed/partition_book/range_map.h"

namespace graphfeed {

// The nodes of one type whose rows a trainer caches on its device. They are the same share of each
// partition, taken from its start, where the nodes with the most out-edges are stored. Their count
// therefore identifies them, and no list of them is kept or sent.
class HotNodes {
 public:
  // `count` is at most the number of nodes.
  HotNodes(const RangeMap& ranges, uint64_t count);

  // The node in row `place` of the cache. `place` must be below the count.
  NodeIndex at(uint64_t place) const;

  // Writes a batch's kRowPlaces, lists the uncached nodes in `others`, and returns their number.
  // `others` must have room for all of `nodes`.
  template <typename Index>
  size_t split(std::span<const Index> nodes, int64_t* places, Index* others) const {
    size_t count = 0;
    for (const Index node : nodes) {
      const uint32_t part = ranges_.partition_of(node);
      const uint64_t place = first_places_[part] + (node - ranges_.start(part));
      // Branch-free, since a branch here would be unpredictable.
      const uint64_t is_hot = place < first_places_[part + 1];
      *places++ = static_cast<int64_t>((~place & -is_hot) | (count & (is_hot - 1)));
      others[count] = node;
      count += 1 - is_hot;
    }
    return count;
  }

 private:
  const RangeMap& ranges_;
  std::vector<uint64_t> first_places_;  // By partition, and then the count.
};

}  // namespace graphfeed
