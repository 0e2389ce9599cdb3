#pragma once

#include "graphfeed/partitioner/append/edge_changes.h"

namespace graphfeed {

// Where the nodes of one type are stored. Within its partition, no stored node moves.
struct NodePlaces {
  // From a number among all nodes.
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
  LargeVector<NodeIndex> of_new;   // By number.
  LargeVector<uint64_t> in_order;  // The new nodes' numbers, in storage order.
};

// By type. Unless it was assigned, each new node goes to the partition that has most of its
// neighbours, among those that have room.
std::vector<NodePlaces> place_nodes(const PartitionBook& book, const std::vector<NewNodes>& nodes,
                                    const std::vector<EdgeChanges>& edges, Workspace& workspace);

}  // namespace graphfeed
