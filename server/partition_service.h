#pragma once

#include <vector>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/proto/rpc_server.h"

namespace graphfeed {

// The Partitions service: what other servers and their samplers ask of the partitions held here.
rpc::Handlers partition_handlers(const PartitionBook& book);

// Appends the nodes of a held partition whose mask is set.
void list_masked(const PartitionBook& book, uint32_t type, uint32_t feature, uint32_t part,
                 std::vector<NodeIndex>& nodes);

}  // namespace graphfeed
