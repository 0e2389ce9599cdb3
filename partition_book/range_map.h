#pragma once

#include <cstdint>
#include <vector>

namespace graphfeed {

// Finds the partition that contains an index. A coarse array of buckets answers nearly every
// look-up with one read, whereas a binary search would mispredict a branch per level for each row
// gathered.
class RangeMap {
 public:
  // The start of each partition, and then the total.
  explicit RangeMap(std::vector<uint64_t> starts);

  uint64_t total() const { return starts_.back(); }
  uint64_t start(uint32_t part) const { return starts_[part]; }
  uint64_t size(uint32_t part) const { return starts_[part + 1] - starts_[part]; }

  // `index` must be below total().
  uint32_t partition_of(uint64_t index) const {
    uint32_t part = first_in_bucket_[index >> bucket_shift_];
    while (index >= starts_[part + 1]) [[unlikely]]
      ++part;
    return part;
  }

 private:
  std::vector<uint64_t> starts_;
  std::vector<uint16_t> first_in_bucket_;
  int bucket_shift_ = 0;
};

}  // namespace graphfeed
