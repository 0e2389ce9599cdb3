#pragma once

#include <span>

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// Where rows go: packed at `data`, or row i at row positions[i] of it.
struct RowDestination {
  std::byte* data;
  const uint32_t* positions = nullptr;
  // Whether packed rows bypass the cache. If so, `data` must start a cache line.
  bool stream = false;
};

// Copies rows of a column. Each must be in range and in a partition that `book` holds.
template <typename Index>
void read_local_rows(const PartitionBook& book, ColumnId id, std::span<const Index> rows,
                     RowDestination destination);

}  // namespace graphfeed
