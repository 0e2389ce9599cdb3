#pragma once

#include <span>

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// A held partition's rows of a column that has one T in each.
template <typename T>
std::span<const T> shard_of(const PartitionBook& book, ColumnId id, uint32_t part) {
  const Column& column = book.column(id);
  return {reinterpret_cast<const T*>(column.shards[part]), column.ranges->size(part)};
}

// Calls `visit` with the neighbours in a held partition's lists, in the folder's index width.
template <typename Visit>
decltype(auto) with_neighbors(const PartitionBook& book, Adjacency adjacency, uint32_t part,
                              Visit visit) {
  return with_index_type(book.manifest().index_bytes, [&]<typename Index>(Index) {
    return visit(shard_of<Index>(book, adjacency.neighbors(), part));
  });
}

}  // namespace graphfeed
