#include "graphfeed/partitioner/quantize/column_histogram.h"

#include <span>

namespace graphfeed {

std::vector<ValueRun> ColumnHistogram::runs() const {
  std::vector<ValueRun> runs;
  for (const Bin& bin : std::span(bins_).first(kBins)) {
    if (bin.count > 0) runs.push_back({bin.low, bin.high, bin.count});
  }
  return runs;
}

bool ColumnHistogram::zoom(float low, float high) {
  const int64_t span = key_of(high) - key_of(low) + 1;
  const auto shift = static_cast<int>(std::bit_width(static_cast<uint64_t>(5 * span / kBins)));
  if (shift >= shift_) return false;
  shift_ = shift;
  first_key_ = key_of(low) + span / 2 - (kBins / 2 << shift);
  bins_.fill({});
  return true;
}

}  // namespace graphfeed
