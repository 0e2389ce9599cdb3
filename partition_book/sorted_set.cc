#include "graphfeed/partition_book/sorted_set.h"

#include <bit>

namespace graphfeed {

SortedSet::Shape::Shape(uint64_t limit, uint64_t count) : limit(limit), count(count) {
  // A bucket then has 16 to 32 members on average, which is one cache line of them.
  constexpr int kMemberBits = 4;
  if (count > 0) shift = std::min<int>(std::bit_width(limit / count) + kMemberBits, 16);
}

uint64_t SortedSet::Shape::directory_entries() const {
  return count == 0 || is_full() ? 0 : ((limit - 1) >> shift) + 2;
}

uint64_t SortedSet::Shape::bytes() const {
  const uint64_t entries = directory_entries();
  return entries == 0 ? 0 : entries * sizeof(uint64_t) + count * sizeof(uint16_t);
}

SortedSet::SortedSet(Shape shape, const std::byte* bytes)
    : shape_(shape),
      directory_(reinterpret_cast<const uint64_t*>(bytes), shape.directory_entries()),
      lows_(reinterpret_cast<const uint16_t*>(directory_.data() + directory_.size())) {}

uint64_t SortedSet::at(uint64_t rank) const {
  if (directory_.empty()) return rank;
  const auto ends = directory_.subspan(1, directory_.size() - 2);
  return value_of(std::ranges::upper_bound(ends, rank) - ends.begin(), rank);
}

bool SortedSet::is_intact() const {
  if (directory_.empty()) return true;
  bool intact = directory_.front() == 0 && directory_.back() == shape_.count &&
                std::ranges::is_sorted(directory_);
  uint64_t next = 0;
  for_each([&](uint64_t rank, uint64_t value) {
    intact = intact && value >= next && rank_of(value) == rank;
    next = value + 1;
  });
  return intact;
}

}  // namespace graphfeed
