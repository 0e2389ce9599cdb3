#pragma once

#include <optional>
#include <vector>

#include "graphfeed/inspector/lookup.h"

namespace graphfeed {

struct DegreeBin {
  uint64_t min = 0;
  uint64_t max = 0;
  uint64_t nodes = 0;
};

// The in-degrees of one relation, over its destination nodes in the partitions that are open.
struct Degrees {
  uint64_t nodes = 0;
  double mean = 0;
  uint64_t min = 0;
  uint64_t median = 0;
  uint64_t p99 = 0;
  uint64_t max = 0;
  std::optional<NamedNode> max_node;
  std::vector<DegreeBin> histogram;  // 0, 1, 2 to 3, 4 to 7 and so on.
};

// The offsets must have been verified.
Degrees measure_degrees(const PartitionBook& book, uint32_t relation);

}  // namespace graphfeed
