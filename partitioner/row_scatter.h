#pragma once

#include <optional>

#include "graphfeed/partitioner/buckets.h"

namespace graphfeed {

using ByteSink = std::function<void(std::span<const std::byte>)>;

// Takes rows in any order, each with its position, and gives them back by position. As many as
// have room wait in memory, and the rest in a scratch file. A position given no row has zeroes.
class RowScatter {
 public:
  RowScatter(Workspace& workspace, uint64_t count, uint64_t row_bytes);

  // Where to write the row. `position` is below the count.
  std::byte* place(uint64_t position) {
    if (position < held_) return rows_.data() + position * row_bytes_;
    std::byte* record = buckets_->add(position >> bucket_shift_);
    const auto within = static_cast<uint32_t>(position & ((uint64_t{1} << bucket_shift_) - 1));
    std::memcpy(record, &within, sizeof(within));
    return record + sizeof(within);
  }

  // For prefetching.
  const std::byte* place_if_held(uint64_t position) const {
    return rows_.data() + (position < held_ ? position * row_bytes_ : 0);
  }

  // Puts row i of `rows` at position i of `positions`, which is int64, unless that is not below the
  // count.
  void place_all(const Rows& rows, const Rows& positions);

  // Call it once.
  void drain(const ByteSink& sink);

 private:
  Workspace& workspace_;
  uint64_t count_;
  uint64_t row_bytes_;
  uint64_t held_;  // The positions below this are in memory.
  int bucket_shift_ = 0;
  LargeVector<std::byte> rows_;
  std::optional<Buckets> buckets_;
};

// Keeps in a scratch file what `fill` gives to its sink.
Rows spool(const Workspace& workspace, DType dtype, const std::vector<int64_t>& shape,
           const std::function<void(const ByteSink&)>& fill);

// For rows that cost more to make than to read again. Advances the workspace by each.
Rows spool(Workspace& workspace, const Rows& rows);

// The first `count` rows, once each is at its position.
Rows scatter(Workspace& workspace, const Rows& rows, const Rows& positions, uint64_t count);

}  // namespace graphfeed
