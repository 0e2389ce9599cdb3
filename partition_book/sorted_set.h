#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace graphfeed {

// A read-only set of numbers below a limit, in about 2.5 bytes per member however sparse it is. A
// member's rank is its position in sorted order. The bytes are a directory with the first rank of
// each bucket of numbers, followed by each member's low 16 bits. A full or empty set takes no
// bytes.
//
// Damaged bytes give wrong answers, but never cause a read out of bounds.
class SortedSet {
 public:
  static constexpr uint64_t kAbsent = ~uint64_t{0};

  struct Shape {
    Shape() = default;
    Shape(uint64_t limit, uint64_t count);

    bool is_full() const { return count == limit; }
    uint64_t directory_entries() const;
    uint64_t bytes() const;

    uint64_t limit = 0;
    uint64_t count = 0;
    int shift = 0;  // A bucket has 2^shift numbers.
  };

  SortedSet() = default;
  SortedSet(Shape shape, const std::byte* bytes);

  const Shape& shape() const { return shape_; }
  uint64_t count() const { return shape_.count; }

  // Returns kAbsent if `value` is not a member. `value` must be below the limit.
  uint64_t rank_of(uint64_t value) const {
    if (directory_.empty()) return shape_.count == 0 ? kAbsent : value;
    const uint64_t* bucket = place_of(value);
    if (bucket[0] >= bucket[1] || bucket[1] > shape_.count) return kAbsent;
    // Branch-free, since membership is unpredictable.
    const uint16_t* low = lows_ + bucket[0];
    const auto wanted = static_cast<uint16_t>(value);
    for (uint64_t size = bucket[1] - bucket[0]; size > 1; size -= size / 2)
      low += size / 2 * (low[size / 2] <= wanted);
    return *low == wanted ? low - lows_ : kAbsent;
  }

  // For prefetching: the first and second addresses that rank_of() reads. Null if it reads nothing.
  const uint64_t* place_of(uint64_t value) const {
    return directory_.empty() ? nullptr : &directory_[value >> shape_.shift];
  }
  const uint16_t* second_place_of(uint64_t value) const {
    return directory_.empty() ? nullptr : lows_ + std::min(*place_of(value), shape_.count);
  }

  // The member with this rank, which must be below the count.
  uint64_t at(uint64_t rank) const;

  // Calls visit(rank, value) for each member, in order.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (uint64_t rank = 0, bucket = 0; rank < shape_.count; ++rank) {
      while (bucket + 2 < directory_.size() && directory_[bucket + 1] <= rank) ++bucket;
      visit(rank, directory_.empty() ? rank : value_of(bucket, rank));
    }
  }

  // Whether the directory agrees with the members, and the members are in increasing order.
  bool is_intact() const;

 private:
  uint64_t value_of(uint64_t bucket, uint64_t rank) const {
    return std::min(bucket << shape_.shift | lows_[rank], shape_.limit - 1);
  }

  Shape shape_;
  std::span<const uint64_t> directory_;
  const uint16_t* lows_ = nullptr;
};

}  // namespace graphfeed
