#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/partition_book/ids.h"
#include "graphfeed/partitioner/graph_input.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// A node's position among its type's IDs in ascending order. In the partitioner, "rank" means this
// and never a trainer's rank.
using NodeRank = uint64_t;

inline constexpr const char* kDropHint =
    R"(; to leave such rows of a table out, give --dangling drop or dangling="drop")";

// A list of IDs, and what messages call it.
struct IdList {
  Rows rows;
  std::string what;
};

// Casts rows to int64. Throws unless each row is one integer.
Rows as_integers(const Rows& rows, const std::string& what);

// Finds the nodes of one type, by the rules of NodeTypeInput, and maps their IDs to node ranks.
class NodeRanks {
 public:
  // `ends` are the sources and destinations of this type. `noun` is as Schema::node_noun gives it.
  NodeRanks(const NodeTypeInput& input, std::string noun, const std::vector<IdList>& ends,
            Workspace& workspace);

  uint64_t count() const { return ids_.count(); }
  // In ascending order.
  const Rows& ids() const { return ids_; }

  bool has(UserId id) const;
  // The rank of each listed ID. An unknown ID throws, either here or when its row is read.
  Rows ranks_of(const IdList& list, Workspace& workspace) const;

  // A bool for each node rank, set for the listed IDs. Throws if an ID is listed twice.
  Rows mask_of(const IdList& list, Workspace& workspace) const;

  // The rank of the node that each row belongs to. Throws unless each node has exactly one row.
  Rows ranks_of_rows(const FeatureInput& feature, const std::string& what,
                     Workspace& workspace) const;

 private:
  struct Lookup;

  void take_range(UserId first, uint64_t count);
  void take_sorted(LargeVector<UserId> ids, const Workspace& workspace);
  void take_listed(const IdList& list, Workspace& workspace);

  std::string noun_;
  Rows ids_;
  Rows ranks_by_position_;
  UserId first_ = 0;
  std::shared_ptr<const Lookup> lookup_;  // Null if the IDs have no gaps.
  // Called on an unknown ID. It may throw a more helpful error, at the cost of reading all edges.
  std::function<void()> explain_unknown_;
};

}  // namespace graphfeed
