#pragma once

#include "graphfeed/partitioner/append/conforming.h"
#include "graphfeed/partitioner/append/given_ids.h"
#include "graphfeed/partitioner/assignment.h"

namespace graphfeed {

// The nodes that one type gains. They are numbered in order of ID. Among all of the type's nodes, a
// stored one's number is its index so far, and the new ones' come after those.
class NewNodes {
 public:
  // `ends` are the new edges' sources and destinations of this type. `schema` is the draft's.
  NewNodes(const PartitionBook& book, uint32_t type, const NodeTypeInput& input,
           const std::vector<IdList>& ends, const Conformer& conformer, NodeTypeSchema& schema,
           Workspace& workspace);

  uint64_t count() const { return keys_.size(); }
  uint64_t stored_count() const { return stored_ids_.user_ids().size(); }
  // Of a new node.
  UserId id(uint64_t number) const {
    return given_.are_strings() ? static_cast<UserId>(stored_count() + number) : keys_[number];
  }
  std::string_view string(uint64_t number) const { return given_.string_of(keys_[number]); }

  // Among all nodes. A dangling end is refused.
  LargeVector<uint64_t> numbers_of(const IdList& ends, const Workspace& workspace) const;
  UserId id_among_all(uint64_t number) const {
    return number < stored_count() ? stored_ids_.user_ids()[number] : id(number - stored_count());
  }

  std::vector<NodeRows> features;  // As the stored ones are, and in their order.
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
