#pragma once

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/partitioner/node_ranks.h"

namespace graphfeed {

// Maps the node IDs of an append's input to keys that can be compared with the stored IDs, since
// the input numbers its strings independently. The key of an integer or of a stored string is its
// ID. New strings get higher keys, in their byte order.
class GivenIds {
 public:
  GivenIds(const PartitionBook& book, uint32_t type, const NodeTypeInput& input,
           const Workspace& workspace);

  bool are_strings() const { return keys_ != nullptr; }
  UserId key_of(UserId id) const { return keys_ ? keys_->at(id) : id; }
  Rows keys_of(const IdList& list) const;
  // The key must be that of a string.
  std::string_view string_of(UserId key) const;
  // For messages.
  std::string label(UserId key) const;

  // Returns the input with its IDs replaced by keys.
  NodeTypeInput with_keys(NodeTypeInput input) const;
  // The indexes of the stored nodes that have these keys. Throws on any other key.
  LargeVector<NodeIndex> indexes_of(const IdList& keys, const Workspace& workspace) const;

 private:
  const PartitionBook& book_;
  uint32_t type_;
  std::shared_ptr<LargeVector<UserId>> keys_;  // By the string's number in the input.
  LargeVector<uint64_t> offsets_;
  LargeVector<char> text_;
};

}  // namespace graphfeed
