#pragma once

#include <span>
#include <string>
#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/proto/tables.pb.h"

namespace graphfeed::tables {

// What a table has a row for: the nodes of a type, or the edges of a relation. A node's row lies
// with the node, under its index. An edge's index here is its ID, and its row lies with the
// partition that has that run of IDs, so that finding it takes no call to another server.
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
    return nodes_ ? nodes_->user_ids()[index] : static_cast<UserId>(index);
  }
  std::vector<UserId> ids_in(uint32_t part) const;
  // Of the row that is at this place in order of ID.
  uint64_t index_at_rank(uint64_t rank) const {
    return nodes_ ? nodes_->index_at_rank(rank) : rank;
  }
  // Stops at the first ID that has no row.
  std::vector<uint64_t> find_all(std::span<const UserId> ids) const;
  // Throws for such an ID.
  std::vector<uint64_t> require_all(std::span<const UserId> ids) const;

 private:
  const RangeMap* ranges_ = nullptr;
  const IdMap* nodes_ = nullptr;
  const StringIds* strings_ = nullptr;
  std::string noun_;
};

}  // namespace graphfeed::tables
