#pragma once

#include <span>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/sampler/rows/row_copy.h"

namespace graphfeed {

// Rows are copied this many at a time. Being a multiple of 64, every block's output starts a cache
// line if the first one's does.
inline constexpr size_t kBlockRows = 2048;

struct RowDestination {
  std::byte* data;
  // Whether the rows bypass the cache. If so, `data` must start a cache line.
  bool stream = false;
  // Whether rows that are stored in 8 or 4 bits stay so.
  bool as_stored = false;

  uint64_t row_bytes(const Column& column) const {
    return as_stored ? column.row_bytes : column.delivered_row_bytes();
  }
  // Writes the rows of the column at these addresses, from position `first` on.
  void write(const Column& column, uint64_t first, RowAddresses rows) const;
};

// Of a column that follows from the offsets. The row must be in a partition that `book` holds.
uint64_t compute_row(const PartitionBook& book, ColumnId id, uint64_t row);

// Copies rows of a column. Each must be in range and in a partition that `book` holds.
template <typename Index>
void read_local_rows(const PartitionBook& book, ColumnId id, std::span<const Index> rows,
                     RowDestination destination);

}  // namespace graphfeed
