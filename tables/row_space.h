#pragma once

#include <span>
#include <string>
#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/proto/tables.pb.h"

namespace graphfeed::tables {

// Maps between IDs and row indexes for a table's nodes or edges. A node's row is in the node's
// partition, under its index. An edge's row is in the partition that has its range of IDs, so
// finding it needs no call to another server. Within a partition, a row has the same place in every
// version of the graph.
class RowSpace {
 public:
  // Throws if the graph has no such type or relation.
  RowSpace(const PartitionBook& book, const v1::Table& table);

  const RangeMap& ranges() const { return *ranges_; }
  // For messages: `"paper" node`.
  const std::string& noun() const { return noun_; }
  // Null unless the rows are of nodes that were given as strings alone.
  const StringIds* strings() const { return strings_; }

  UserId id_at(uint64_t index) const {
    return nodes_ ? nodes_->user_ids()[index] : edge_id_at(index);
  }
  std::vector<UserId> ids_in(uint32_t part) const;
  // The index of the row whose ID is number `rank` in sorted order.
  uint64_t index_at_rank(uint64_t rank) const {
    return nodes_ ? nodes_->index_at_rank(rank) : edge_index_of(rank);
  }
  // Returns the IDs' indexes, up to the first ID that has no row.
  std::vector<uint64_t> find_all(std::span<const UserId> ids) const;
  // Like find_all(), but throws for an ID that has no row.
  std::vector<uint64_t> require_all(std::span<const UserId> ids) const;

 private:
  uint64_t edge_index_of(uint64_t id) const;
  UserId edge_id_at(uint64_t index) const;

  const RangeMap* ranges_ = nullptr;
  const IdMap* nodes_ = nullptr;
  const StringIds* strings_ = nullptr;
  std::string noun_;
  // Each block of edge IDs is split evenly over the partitions. With one block, an index is the ID.
  std::vector<uint64_t> blocks_;
  std::vector<std::vector<uint64_t>> run_starts_;  // By partition and block, as indexes.
};

}  // namespace graphfeed::tables
