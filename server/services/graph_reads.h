#pragma once

#include "graphfeed/server/services/served_call.h"

namespace graphfeed {

// Serves trainers' queries about nodes, edges and IDs, which may need other servers.
void serve_graph_reads(CallDispatcher& calls);

// The payload of FindEdges: the edges' sources, and then their destinations.
rpc::PayloadSource answer(const Cluster& cluster, const v1::FindEdgesRequest& request);

}  // namespace graphfeed
