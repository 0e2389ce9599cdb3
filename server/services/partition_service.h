#pragma once

#include <string>

#include "graphfeed/proto/rpc/server.h"
#include "graphfeed/server/views/view_store.h"

namespace graphfeed {

// What other servers and their samplers ask of the partitions held here. No other server is asked.
rpc::Handlers partition_handlers(const Cluster& held, ViewStore& views);

// Throws unless it is the book's.
void check_partitioning(const PartitionBook& book, const std::string& partitioning_id);

// For a trainer's request, which need not give the ID. A mismatch is final.
void check_callers_partitioning(const PartitionBook& book, const std::string& address,
                                const std::string& partitioning_id);

}  // namespace graphfeed
