#pragma once

#include "graphfeed/partitioner/append/conforming.h"
#include "graphfeed/partitioner/append/given_ids.h"
#include "graphfeed/partitioner/assignment.h"

namespace graphfeed {

// The nodes that an append adds to one type, numbered from 0 in order of ID. A second numbering,
// "among all", covers stored nodes too: a stored node's number is its index before the append, and
// the new nodes follow.
class NewNodes {
 public:
  // `ends` are the new edges' sources and destinations of this type. `schema` is the draft's.
  NewNodes(const PartitionBook& book, uint32_t type, const NodeTypeInput& input,
           const std::vector<IdList>& ends, const Conformer& conformer, NodeTypeSchema& schema,
           Workspace& workspace);

  uint64_t count() const { return keys_.size(); }
  uint64_t stored_count() const { return stored_ids_.user_ids().size(); }
  // The ID of a new node.
  UserId id(uint64_t number) const {
    return given_.are_strings() ? static_cast<UserId>(stored_count() + number) : keys_[number];
  }
  std::string_view string(uint64_t number) const { return given_.string_of(keys_[number]); }

  // Maps edges' ends to numbers among all nodes. Throws on an ID that is neither stored nor new.
  LargeVector<uint64_t> numbers_of(const IdList& ends, const Workspace& workspace) const;
  UserId id_among_all(uint64_t number) const {
    return number < stored_count() ? stored_ids_.user_ids()[number] : id(number - stored_count());
  }

  std::vector<NodeRows> features;  // In the stored features' form and order.
  std::optional<NodeRows> assignment;

 private:
  NodeTypeInput find_nodes(NodeTypeInput input, const std::vector<IdList>& ends,
                           const NodeTypeSchema& schema, Workspace& workspace) const;
  UserId id_at_rank(uint64_t rank) const {
    return stored_ids_.user_ids()[stored_ids_.index_at_rank(rank)];
  }
  bool has_gaps() const;
  Rows next_ids(uint64_t count, const NodeTypeInput& input, const NodeTypeSchema& schema) const;
  Rows mentioned_keys(const std::vector<IdList>& ends, const Workspace& workspace) const;
  void check_new(const Rows& keys, const NodeTypeSchema& schema) const;
  void check_distinct(const Rows& keys, const Workspace& workspace) const;

  const IdMap& stored_ids_;
  const std::string noun_;
  GivenIds given_;
  LargeVector<UserId> keys_;
};

}  // namespace graphfeed
