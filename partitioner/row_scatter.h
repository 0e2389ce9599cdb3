#pragma once

#include <optional>

#include "graphfeed/partitioner/buckets.h"

namespace graphfeed {

using ByteSink = std::function<void(std::span<const std::byte>)>;

// Reorders an array that may be larger than memory. It takes rows in any order, each with its
// position, and gives them back in order of position. Rows that do not fit in memory wait in
// scratch files. A position that gets no row is filled with zeroes.
class RowScatter {
 public:
  RowScatter(Workspace& workspace, uint64_t count, uint64_t row_bytes);

  // Returns where to write the row. `position` must be below the count.
  std::byte* place(uint64_t position) {
    if (position < held_) return rows_.data() + position * row_bytes_;
    std::byte* record = buckets_->add(position >> bucket_shift_);
    const auto within = static_cast<uint32_t>(position & ((uint64_t{1} << bucket_shift_) - 1));
    std::memcpy(record, &within, sizeof(within));
    return record + sizeof(within);
  }

  // The address to prefetch before place(position).
  const std::byte* place_if_held(uint64_t position) const {
    return rows_.data() + (position < held_ ? position * row_bytes_ : 0);
  }

  // Places row i of `rows` at positions[i], which is int64. Skips positions that are out of range.
  void place_all(const Rows& rows, const Rows& positions);

  // Passes all rows to `sink`, in order of position. Call it only once.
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

// Stores in a scratch file the bytes that `fill` passes to its sink, and returns them as rows.
Rows spool(const Workspace& workspace, DType dtype, const std::vector<int64_t>& shape,
           const std::function<void(const ByteSink&)>& fill);

// Stores rows that cost more to compute than to read again. Reports progress for each row.
Rows spool(Workspace& workspace, const Rows& rows);

// Moves each row to its position, and returns the first `count` rows of the result.
Rows scatter(Workspace& workspace, const Rows& rows, const Rows& positions, uint64_t count);

}  // namespace graphfeed
