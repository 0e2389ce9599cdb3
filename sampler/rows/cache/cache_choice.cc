#include "graphfeed/sampler/rows/cache/cache_choice.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/sampler/rows/cache/row_cache.h"
#include "graphfeed/sampler/rows/disk/residency_plan.h"

namespace graphfeed {
namespace {

using Score = uint16_t;
constexpr uint64_t kTopScore = std::numeric_limits<Score>::max();
constexpr uint64_t kRunLength = 256;

// How many edges of the held partitions come from each node of the type.
std::vector<Score> count_references(const PartitionBook& book, uint32_t type) {
  std::vector<Score> counts(book.node_ranges(type).total());
  for (uint32_t relation = 0; relation < book.schema().relations.size(); ++relation) {
    if (book.schema().relations[relation].source_type != type) continue;
    const Column& column = book.column({ColumnKind::kEdgeSource, relation});
    for (const uint32_t part : book.held()) {
      with_index_type(book.manifest().index_bytes, [&]<typename Index>(Index) {
        const std::span sources(reinterpret_cast<const Index*>(column.shards[part]),
                                column.ranges->size(part));
        for (const Index source : sources) {
          if (source < counts.size()) counts[source] += counts[source] < kTopScore;
        }
      });
    }
  }
  return counts;
}

// Turns reference counts into scores. A node's count says how often local nodes will draw it.
// Remote nodes draw it in proportion to its total out-degree, by which a partition is sorted, so
// the mean count of the nodes stored near it estimates that. Its place in the partition breaks
// ties, as on a server that holds no edges.
void turn_into_scores(std::span<Score> partition) {
  constexpr double kUnit = 16;
  for (uint64_t first = 0; first < partition.size(); first += kRunLength) {
    const auto run = partition.subspan(first, std::min(kRunLength, partition.size() - first));
    const double mean =
        std::accumulate(run.begin(), run.end(), 0.0) / static_cast<double>(run.size());
    const double earliness =
        std::log2(static_cast<double>(partition.size()) / static_cast<double>(first + 1));
    for (Score& score : run) {
      score = static_cast<Score>(
          std::min<double>(kUnit * (score + 2 * mean) + 4 * earliness, kTopScore));
    }
  }
}

template <typename Visit>
void for_each_remote_partition(const PartitionBook& book, uint32_t type, std::vector<Score>& scores,
                               Visit visit) {
  const RangeMap& ranges = book.node_ranges(type);
  for (uint32_t part = 0; !scores.empty() && part < book.manifest().partition_count; ++part) {
    if (!book.holds(part))
      visit(ranges.start(part), std::span(scores).subspan(ranges.start(part), ranges.size(part)));
  }
}

}  // namespace

uint64_t cache_directory_bytes(const PartitionBook& book, uint32_t type) {
  return round_up(divide_up(book.node_ranges(type).total(), 64) * sizeof(CacheWord), kCacheLine);
}

uint64_t cache_overhead_bytes(const PartitionBook& book,
                              const BatchSchema::FeatureLists& features) {
  uint64_t bytes = 0;
  for (uint32_t type = 0; type < features.size(); ++type) {
    if (!features[type].empty())
      bytes += cache_directory_bytes(book, type) + features[type].size() * kCacheLine;
  }
  return bytes;
}

std::vector<uint64_t> row_bytes_by_type(const PartitionBook& book,
                                        const BatchSchema::FeatureLists& features) {
  std::vector<uint64_t> bytes(features.size());
  for (uint32_t type = 0; type < features.size(); ++type)
    bytes[type] = stored_row_bytes(book.schema().node_types[type].features, features[type]);
  return bytes;
}

uint64_t mean_row_bytes(const PartitionBook& book, const BatchSchema::FeatureLists& features) {
  uint64_t rows = 0;
  uint64_t bytes = 0;
  for (uint32_t type = 0; type < features.size(); ++type) {
    const NodeTypeSchema& nodes = book.schema().node_types[type];
    rows += nodes.count * features[type].size();
    bytes += nodes.count * stored_row_bytes(nodes.features, features[type]);
  }
  return bytes / std::max<uint64_t>(rows, 1);
}

uint64_t look_ahead_bytes(const PartitionBook& book, const BatchSchema::FeatureLists& features,
                          uint64_t budget, uint64_t batch_nodes) {
  // With room for less than a quarter of a batch, looking ahead saves few more fetches than copies
  // would, and costs more time than it saves.
  constexpr uint64_t kLeastPartOfBatch = 4;
  const uint64_t share = budget / kLookAheadParts;
  if (share < saturating_multiply(batch_nodes / kLeastPartOfBatch, mean_row_bytes(book, features)))
    return 0;
  const std::vector<uint64_t> row_bytes = row_bytes_by_type(book, features);
  uint64_t remote = 0;
  for (uint32_t type = 0; type < features.size(); ++type) {
    uint64_t nodes = book.node_ranges(type).total();
    for (const uint32_t part : book.held()) nodes -= book.node_ranges(type).size(part);
    remote += nodes * row_bytes[type];
  }
  return remote == 0 || remote + cache_overhead_bytes(book, features) <= budget ? 0 : share;
}

std::vector<std::vector<NodeIndex>> choose_cached_nodes(const PartitionBook& book,
                                                        const BatchSchema::FeatureLists& features,
                                                        uint64_t budget) {
  return choose_cached_nodes(book, row_bytes_by_type(book, features),
                             budget - std::min(budget, cache_overhead_bytes(book, features)));
}

std::vector<std::vector<NodeIndex>> choose_cached_nodes(const PartitionBook& book,
                                                        const std::vector<uint64_t>& row_bytes,
                                                        uint64_t budget) {
  std::vector<std::vector<Score>> scores(row_bytes.size());
  std::vector<uint64_t> bytes_with_score(kTopScore + 1);
  for (uint32_t type = 0; type < scores.size(); ++type) {
    if (row_bytes[type] > 0) scores[type] = count_references(book, type);
    for_each_remote_partition(book, type, scores[type], [&](NodeIndex, std::span<Score> partition) {
      turn_into_scores(partition);
      for (const Score score : partition) bytes_with_score[score] += row_bytes[type];
    });
  }

  // All nodes that score above the threshold fit. Nodes at the threshold share the remaining
  // budget.
  uint64_t threshold = kTopScore;
  for (; threshold > 0 && bytes_with_score[threshold] <= budget; --threshold)
    budget -= bytes_with_score[threshold];

  std::vector<std::vector<NodeIndex>> chosen(scores.size());
  for (uint32_t type = 0; type < scores.size(); ++type) {
    for_each_remote_partition(
        book, type, scores[type], [&](NodeIndex node, std::span<Score> partition) {
          for (const Score score : partition) {
            const bool fits_as_tie = score == threshold && row_bytes[type] <= budget;
            if (fits_as_tie) budget -= row_bytes[type];
            if (fits_as_tie || score > threshold) chosen[type].push_back(node);
            ++node;
          }
        });
  }
  return chosen;
}

}  // namespace graphfeed
