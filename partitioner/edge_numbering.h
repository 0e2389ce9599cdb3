#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// Maps between edges and their mirror images in an undirected relation that is its own reverse.
// Each block of IDs holds the edges that the user gave, and then the same edges with their ends
// swapped. `blocks` has the first ID of each block, and then the total.
class MirrorBlocks {
 public:
  explicit MirrorBlocks(std::vector<uint64_t> blocks) : blocks_(std::move(blocks)) {}

  uint64_t mirror_of(uint64_t id) const;
  // The row, among the given edges, of this edge or of the edge that it mirrors.
  uint64_t given_row_of(uint64_t id) const;
  // Turns one row for each given edge into one row for each ID, mirror images included.
  Rows spread(const Rows& given) const;
  // Calls visit(first given row, count) for each block.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (size_t i = 0; i + 1 < blocks_.size(); ++i)
      visit(blocks_[i] / 2, (blocks_[i + 1] - blocks_[i]) / 2);
  }

 private:
  std::vector<uint64_t> blocks_;
};

// Numbers a stored relation's remaining edges from 0, in order of ID. Removals leave gaps in the
// IDs, but the numbers have none.
class EdgeNumbering {
 public:
  // `ids` are the IDs of the remaining edges, in any order.
  EdgeNumbering(const RelationSchema& relation, const Rows& ids, const Workspace& workspace);

  const RelationSchema& relation() const { return relation_; }
  uint64_t id_of(uint64_t number) const {
    const Run& run = *--std::ranges::upper_bound(runs_, number, {}, &Run::number);
    return run.id + (number - run.number);
  }
  // A removed edge gives the number of the next remaining edge.
  uint64_t number_of(uint64_t id) const;
  // The relation's blocks, with numbers in place of IDs.
  MirrorBlocks blocks() const;

 private:
  struct Run {
    uint64_t number;
    uint64_t id;
  };

  RelationSchema relation_;
  LargeVector<Run> runs_;  // Runs of consecutive IDs. The last is empty.
};

}  // namespace graphfeed
