#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/ids.h"

namespace graphfeed {

// Maps between the user's IDs of one node type and the nodes' indexes. Here a node's rank is its
// position among the sorted IDs.
class IdMap {
 public:
  // `ids` has the user's ID at each index; `by_id` has the indexes, in order of ID.
  IdMap(Mapping ids, Mapping by_id, uint32_t index_bytes, std::string by_id_label);

  std::span<const UserId> user_ids() const { return ids_.values<UserId>(); }

  std::optional<NodeIndex> find(UserId id) const;
  // Several times faster than find() for many IDs. The result ends before the first unknown ID.
  std::vector<NodeIndex> find_all(std::span<const UserId> ids) const;

  // Whether the IDs are 0 to one less than their count.
  bool is_dense() const;
  // The node with the n-th lowest ID.
  NodeIndex index_at_rank(uint64_t rank) const;

  // For messages: "0 to 2707", or "7115 IDs from 3 to 8297".
  std::string describe_valid() const;

 private:
  UserId id_at_rank(uint64_t rank) const { return user_ids()[index_at_rank(rank)]; }
  // Finds the rank that each ID has if it exists. The caller checks whether it does.
  void guess_ranks(std::span<const UserId> ids, std::span<uint64_t> ranks) const;

  Mapping ids_;
  Mapping by_id_;
  uint32_t index_bytes_;
  std::string by_id_label_;
};

}  // namespace graphfeed
