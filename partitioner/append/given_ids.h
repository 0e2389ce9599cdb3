#pragma once

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/partitioner/node_ranks.h"

namespace graphfeed {

// Turns the node IDs of an input, whose strings have numbers of their own, into keys. The key of an
// integer or of a stored string is its ID. Other strings have higher keys, in their byte order.
class GivenIds {
 public:
  GivenIds(const PartitionBook& book, uint32_t type, const NodeTypeInput& input,
           const Workspace& workspace);

  bool are_strings() const { return keys_ != nullptr; }
  UserId key_of(UserId id) const { return keys_ ? keys_->at(id) : id; }
  Rows keys_of(const IdList& list) const;
  // For a key that is a string's.
  std::string_view string_of(UserId key) const;
  // For messages.
  std::string label(UserId key) const;

  // The input with keys for its IDs.
  NodeTypeInput with_keys(NodeTypeInput input) const;
  // Of the stored nodes that have these keys. Any other key is refused.
  LargeVector<NodeIndex> indexes_of(const IdList& keys, const Workspace& workspace) const;

 private:
  const PartitionBook& book_;
  uint32_t type_;
  std::shared_ptr<LargeVector<UserId>> keys_;  // By the input's number.
  LargeVector<uint64_t> offsets_;
  LargeVector<char> text_;
};

}  // namespace graphfeed
