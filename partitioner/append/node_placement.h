#pragma once

#include "graphfeed/partitioner/append/edge_changes.h"

namespace graphfeed {

// Where one type's nodes are stored after an append. No stored node moves within its partition.
struct NodePlaces {
  // Maps a number among all nodes (see NewNodes) to the node's index after the append.
  NodeIndex index_of(uint64_t number) const {
    if (number >= before->total()) return of_new[number - before->total()];
    const uint32_t part = before->partition_of(number);
    return starts[part] + (number - before->start(part));
  }
  uint64_t added_to(uint32_t part) const {
    return starts[part + 1] - starts[part] - before->size(part);
  }

  const RangeMap* before;
  PartitionStarts starts;
  LargeVector<NodeIndex> of_new;   // Each new node's index, by its number.
  LargeVector<uint64_t> in_order;  // The new nodes' numbers, in storage order.
};

// Places the new nodes of each type. Unless the user assigned it, a node goes to the partition with
// most of its neighbours, among the partitions that have room.
std::vector<NodePlaces> place_nodes(const PartitionBook& book, const std::vector<NewNodes>& nodes,
                                    const std::vector<EdgeChanges>& edges, Workspace& workspace);

}  // namespace graphfeed
