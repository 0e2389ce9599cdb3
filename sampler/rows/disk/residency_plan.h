#pragma once

#include <span>
#include <vector>

#include "graphfeed/sampler/rows/disk/residency.h"

namespace graphfeed {

// The look-ahead cache takes one part in this many of a budget. Its gain levels off beyond that.
inline constexpr uint64_t kLookAheadParts = 8;
// A budget is advised that would serve this share of the rows from memory.
inline constexpr double kAdvisedHitRate = 0.9;

struct ColumnNeeds {
  uint64_t bytes = 0;
  std::array<double, kBands> rows{};  // How many are needed, from each band.

  // Of those, the ones that a share leaves on disk.
  double missed(uint32_t share) const;
};

// Divides memory among columns so that it spares the most reads.
class ResidencyPlan {
 public:
  explicit ResidencyPlan(std::span<const ColumnNeeds> columns);

  // By column. Rows that are never needed get no memory.
  std::vector<uint32_t> shares_within(uint64_t bytes) const;
  // The least memory that serves this share of the needs.
  uint64_t bytes_for(double hit_rate) const;

 private:
  // Some bands of a column, which are worth taking together, and after those before them.
  struct Run {
    size_t column;
    uint32_t bands;
    double rows;
    double bytes;
  };

  size_t column_count_;
  std::vector<Run> runs_;  // The most rows for a byte first.
};

// A --feature-memory that leaves `resident` bytes for rows beside the look-ahead cache.
uint64_t budget_for_resident(uint64_t resident, uint64_t feature_bytes);
// And the other way round.
uint64_t resident_within(uint64_t budget, uint64_t feature_bytes);

}  // namespace graphfeed
