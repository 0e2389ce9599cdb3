#include "graphfeed/partition_book/range_map.h"

namespace graphfeed {

RangeMap::RangeMap(std::vector<uint64_t> starts) : starts_(std::move(starts)) {
  // About one bucket in a hundred then straddles a boundary.
  const uint64_t most_buckets = 128 * starts_.size();
  while (total() >> bucket_shift_ >= most_buckets) ++bucket_shift_;
  uint16_t part = 0;
  for (uint64_t index = 0; index < total(); index += uint64_t{1} << bucket_shift_) {
    while (index >= starts_[part + 1]) ++part;
    first_in_bucket_.push_back(part);
  }
}

}  // namespace graphfeed
