#include "graphfeed/sampler/rows/disk/residency_plan.h"

#include <algorithm>
#include <cmath>

#include "graphfeed/common/arithmetic.h"

namespace graphfeed {
namespace {

constexpr uint32_t kBandShare = kWholeShare / kBands;

}  // namespace

double ColumnNeeds::missed(uint32_t share) const {
  double sum = 0;
  for (uint32_t band = 0; band < kBands; ++band)
    sum += rows[band] * std::clamp(band + 1 - static_cast<double>(share) / kBandShare, 0.0, 1.0);
  return sum;
}

ResidencyPlan::ResidencyPlan(std::span<const ColumnNeeds> columns) : column_count_(columns.size()) {
  const auto worth = [](const Run& run) { return run.rows / run.bytes; };
  for (size_t column = 0; column < columns.size(); ++column) {
    if (columns[column].bytes == 0) continue;
    const size_t first = runs_.size();
    for (const double rows : columns[column].rows) {
      Run run{column, 1, rows, static_cast<double>(columns[column].bytes) / kBands};
      // A band can be kept only with the bands before it, so merge it with any that are worth less.
      for (; runs_.size() > first && worth(runs_.back()) <= worth(run); runs_.pop_back()) {
        const Run& earlier = runs_.back();
        run = {column, earlier.bands + run.bands, earlier.rows + run.rows,
               earlier.bytes + run.bytes};
      }
      runs_.push_back(run);
    }
  }
  std::erase_if(runs_, [](const Run& run) { return run.rows <= 0; });
  std::ranges::stable_sort(runs_, std::greater(), worth);
}

std::vector<uint32_t> ResidencyPlan::shares_within(uint64_t bytes) const {
  std::vector<uint32_t> shares(column_count_);
  auto left = static_cast<double>(bytes);
  for (const Run& run : runs_) {
    shares[run.column] +=
        static_cast<uint32_t>(run.bands * kBandShare * std::clamp(left / run.bytes, 0.0, 1.0));
    left -= run.bytes;
  }
  return shares;
}

uint64_t ResidencyPlan::bytes_for(double hit_rate) const {
  double left = 0;
  for (const Run& run : runs_) left += hit_rate * run.rows;
  double bytes = 0;
  for (const Run& run : runs_) {
    bytes += run.bytes * std::clamp(left / run.rows, 0.0, 1.0);
    left -= run.rows;
  }
  return static_cast<uint64_t>(std::ceil(bytes));
}

uint64_t budget_for_resident(uint64_t resident, uint64_t feature_bytes) {
  return std::min(resident + divide_up(resident, kLookAheadParts - 1), feature_bytes);
}

uint64_t resident_within(uint64_t budget, uint64_t feature_bytes) {
  return budget >= feature_bytes ? feature_bytes : budget - budget / kLookAheadParts;
}

}  // namespace graphfeed
