#include "graphfeed/inspector/degrees.h"

#include <map>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/inspector/wording.h"

namespace graphfeed {
namespace {

// E edges allow at most about sqrt(2E) different degrees, so this stays small.
using NodesByDegree = std::map<uint64_t, uint64_t>;

// The lowest degree that at least `percent` of the nodes do not exceed.
uint64_t percentile(const NodesByDegree& counts, uint64_t nodes, uint64_t percent) {
  uint64_t seen = 0;
  for (const auto& [degree, count] : counts) {
    seen += count;
    if (seen >= divide_up(nodes * percent, 100)) return degree;
  }
  return 0;
}

std::vector<DegreeBin> bin(const NodesByDegree& counts) {
  std::vector<DegreeBin> bins(1);
  for (const auto& [degree, count] : counts) {
    while (degree > bins.back().max) bins.push_back({bins.back().max + 1, 2 * bins.back().max + 1});
    bins.back().nodes += count;
  }
  return bins;
}

}  // namespace

Degrees measure_degrees(const PartitionBook& book, uint32_t relation) {
  const uint32_t type = book.schema().relations[relation].destination_type;
  Degrees degrees;
  NodesByDegree counts;
  uint64_t edges = 0;
  for (const uint32_t part : book.held()) {
    uint64_t without = book.node_ranges(type).size(part);
    degrees.nodes += without;
    book.lists({relation}, part).for_each([&](uint64_t node, EdgeLists::Run run) {
      --without;
      ++counts[run.size()];
      if (run.size() <= degrees.max) return;
      degrees.max = run.size();
      degrees.max_node = name_node(book, type, book.node_ranges(type).start(part) + node);
    });
    if (without > 0) counts[0] += without;
    edges += book.edge_ranges(relation).size(part);
  }
  degrees.mean = ratio(edges, degrees.nodes);
  degrees.min = percentile(counts, degrees.nodes, 0);
  degrees.median = percentile(counts, degrees.nodes, 50);
  degrees.p99 = percentile(counts, degrees.nodes, 99);
  degrees.histogram = bin(counts);
  return degrees;
}

}  // namespace graphfeed
