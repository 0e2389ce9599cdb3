#include "graphfeed/inspector/memory_estimate.h"

#include <bit>
#include <cmath>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/sampler/rows/disk/residency_plan.h"

namespace graphfeed {
namespace {

constexpr int kBudgets = 6;

uint64_t feature_bytes_in(const PartitionBook& book, const std::vector<uint32_t>& partitions) {
  uint64_t bytes = 0;
  for (const auto& [id, column] : book.columns()) {
    for (const uint32_t part : partitions)
      bytes += is_feature(id.kind) ? column.ranges->size(part) * column.row_bytes : 0;
  }
  return bytes;
}

}  // namespace

MemorySums& MemorySums::operator+=(const MemorySums& other) {
  own_rows += other.own_rows;
  disk_rows.resize(std::max(disk_rows.size(), other.disk_rows.size()));
  for (size_t i = 0; i < other.disk_rows.size(); ++i) disk_rows[i] += other.disk_rows[i];
  advised_budget = std::max(advised_budget, other.advised_budget);
  return *this;
}

std::vector<uint64_t> list_feature_budgets(const PartitionBook& book,
                                           const BatchSchema::FeatureLists& features,
                                           const std::vector<std::vector<uint32_t>>& hosts) {
  uint64_t most = 0;
  for (const auto& partitions : hosts) {
    uint64_t loaded = 0;
    for (uint32_t type = 0; type < features.size(); ++type) {
      for (const uint32_t part : partitions)
        loaded += book.node_ranges(type).size(part) *
                  stored_row_bytes(book.schema().node_types[type].features, features[type]);
    }
    most = std::max(most, budget_for_resident(loaded, feature_bytes_in(book, partitions)));
  }
  std::vector<uint64_t> budgets{std::max(std::bit_ceil(most) >> (kBudgets - 1), kKiB)};
  while (budgets.back() < most) budgets.push_back(2 * budgets.back());
  return budgets;
}

MemorySums estimate_memory(const PartitionBook& host, const BatchSchema::FeatureLists& features,
                           const std::vector<TrialBatch>& batches,
                           const std::vector<uint64_t>& budgets) {
  MemorySums sums;
  std::vector<ColumnNeeds> columns;
  for (uint32_t type = 0; type < features.size(); ++type) {
    const RangeMap& ranges = host.node_ranges(type);
    ColumnNeeds needs;
    for (const TrialBatch& batch : batches) {
      for (const NodeIndex node : batch.nodes[type]) {
        const uint32_t part = ranges.partition_of(node);
        if (!host.holds(part)) continue;
        ++needs.rows[(node - ranges.start(part)) * kBands / ranges.size(part)];
        sums.own_rows += features[type].size();
      }
    }
    for (const uint32_t feature : features[type]) {
      needs.bytes = held_bytes(host, host.column({ColumnKind::kNodeFeature, type, feature}));
      columns.push_back(needs);
    }
  }

  const ResidencyPlan plan(columns);
  const uint64_t held = feature_bytes_in(host, host.held());
  for (const uint64_t budget : budgets) {
    const std::vector<uint32_t> shares = plan.shares_within(resident_within(budget, held));
    double missed = 0;
    for (size_t i = 0; budget < held && i < columns.size(); ++i)
      missed += columns[i].missed(shares[i]);
    sums.disk_rows.push_back(std::llround(missed));
  }
  sums.advised_budget = budget_for_resident(plan.bytes_for(kAdvisedHitRate), held);
  return sums;
}

}  // namespace graphfeed
