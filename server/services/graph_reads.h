#pragma once

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/proto/rpc/framing.h"
#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/server/services/lent_memory.h"

// Answers by the user's IDs, from wherever the rows live. All may block on other servers.
namespace graphfeed {

// There is no payload if the rows go to memory that the caller has lent.
rpc::PayloadSource read_rows(const Cluster& cluster, const v1::ReadNodeFeatureRequest& request,
                             const LentMemory& lent);
rpc::PayloadSource read_rows(const Cluster& cluster, const v1::ReadEdgeFeatureRequest& request,
                             const LentMemory& lent);

rpc::PayloadSource answer(const Cluster& cluster, const v1::FindEdgesRequest& request);
rpc::PayloadSource answer(const Cluster& cluster, const v1::EncodeIdsRequest& request);
rpc::PayloadSource answer(const Cluster& cluster, const v1::DecodeIdsRequest& request);
rpc::PayloadSource answer(const Cluster& cluster, const v1::ListNodesRequest& request);
rpc::PayloadSource answer(const Cluster& cluster, const v1::FindPartitionsRequest& request);
rpc::PayloadSource answer(const Cluster& cluster, const v1::CountByPartitionRequest& request);
rpc::PayloadSource answer(const Cluster& cluster, const v1::CountInEdgesRequest& request);
rpc::PayloadSource answer(const Cluster& cluster, const v1::CheckPairsRequest& request);
rpc::PayloadSource count_out_edges(const Cluster& cluster, const v1::CountInEdgesRequest& request);

}  // namespace graphfeed
