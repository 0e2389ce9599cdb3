#pragma once

#include <span>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/sampler/rows/row_copy.h"

namespace graphfeed {

// Rows are copied in blocks of this many. It is a multiple of 64, so every block's output is
// cache-line aligned if the first block's is.
inline constexpr size_t kBlockRows = 2048;

struct RowDestination {
  std::byte* data;
  // Whether to bypass the CPU cache. If so, `data` must be cache-line aligned.
  bool stream = false;
  // Whether to leave quantized rows undecoded.
  bool as_stored = false;

  uint64_t row_bytes(const Column& column) const {
    return as_stored ? column.row_bytes : column.delivered_row_bytes();
  }
  // Writes the rows of the column at these addresses, from position `first` on.
  void write(const Column& column, uint64_t first, RowAddresses rows) const;
};

// Computes a row of a column that is derived from the offsets. The row's partition must be held.
uint64_t compute_row(const PartitionBook& book, ColumnId id, uint64_t row);

// Copies rows of a column. Each must be in range and in a partition that `book` holds.
template <typename Index>
void read_local_rows(const PartitionBook& book, ColumnId id, std::span<const Index> rows,
                     RowDestination destination);

}  // namespace graphfeed
