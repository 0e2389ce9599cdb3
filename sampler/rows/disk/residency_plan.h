#pragma once

#include <span>
#include <vector>

#include "graphfeed/sampler/rows/disk/residency.h"

namespace graphfeed {

// The look-ahead cache takes one part in this many of a budget. Its gain levels off beyond that.
inline constexpr uint64_t kLookAheadParts = 8;
// The advised budget is one that would serve this share of the rows from memory.
inline constexpr double kAdvisedHitRate = 0.9;

struct ColumnNeeds {
  uint64_t bytes = 0;
  std::array<double, kBands> rows{};  // How many rows are requested from each band.

  // How many of those requests go to disk if `share` of the column is in memory.
  double missed(uint32_t share) const;
};

// Divides memory among columns so as to avoid the most disk reads.
class ResidencyPlan {
 public:
  explicit ResidencyPlan(std::span<const ColumnNeeds> columns);

  // Each column's share of rows to keep in `bytes`. Rows that are never needed get no memory.
  std::vector<uint32_t> shares_within(uint64_t bytes) const;
  // The least memory that reaches this hit rate.
  uint64_t bytes_for(double hit_rate) const;

 private:
  // Consecutive bands of a column that are best taken together, after the column's earlier bands.
  struct Run {
    size_t column;
    uint32_t bands;
    double rows;
    double bytes;
  };

  size_t column_count_;
  std::vector<Run> runs_;  // Sorted by requests per byte, highest first.
};

// A --feature-memory that leaves `resident` bytes for rows beside the look-ahead cache.
uint64_t budget_for_resident(uint64_t resident, uint64_t feature_bytes);
// The inverse of budget_for_resident().
uint64_t resident_within(uint64_t budget, uint64_t feature_bytes);

}  // namespace graphfeed
