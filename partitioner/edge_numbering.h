#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed {

// A relation that is its own reverse has, in each block of IDs, the edges that were given and then
// their mirror images. `blocks` is where each starts, and then the total.
class MirrorBlocks {
 public:
  explicit MirrorBlocks(std::vector<uint64_t> blocks) : blocks_(std::move(blocks)) {}

  uint64_t mirror_of(uint64_t id) const;
  // Which of the given edges it is, or is the image of.
  uint64_t given_row_of(uint64_t id) const;
  // From a row for each given edge to one for each ID.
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

// Numbers from 0 the edges that a stored relation has left, in order of ID.
class EdgeNumbering {
 public:
  // `ids` are the relation's, in any order.
  EdgeNumbering(const RelationSchema& relation, const Rows& ids, const Workspace& workspace);

  const RelationSchema& relation() const { return relation_; }
  uint64_t id_of(uint64_t number) const {
    const Run& run = *--std::ranges::upper_bound(runs_, number, {}, &Run::number);
    return run.id + (number - run.number);
  }
  // For a removed edge, that of the next.
  uint64_t number_of(uint64_t id) const;
  // The relation's blocks of IDs, as numbers.
  MirrorBlocks blocks() const;

 private:
  struct Run {
    uint64_t number;
    uint64_t id;
  };

  RelationSchema relation_;
  LargeVector<Run> runs_;  // The last is empty.
};

}  // namespace graphfeed
