#pragma once

#include <string>
#include <vector>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/proto/rpc/framing.h"
#include "graphfeed/sampler/cluster/cluster.h"

// Reads by the user's IDs, from wherever the rows live. All may block on other servers.
namespace graphfeed {

rpc::PayloadSource read_rows(const Cluster& cluster, const v1::ReadNodeFeatureRequest& request);
rpc::PayloadSource read_rows(const Cluster& cluster, const v1::ReadEdgeFeatureRequest& request);
rpc::PayloadSource read_rows(const Cluster& cluster, const v1::FindEdgesRequest& request);
rpc::PayloadSource read_rows(const Cluster& cluster, const v1::EncodeIdsRequest& request);
rpc::PayloadSource read_rows(const Cluster& cluster, const v1::DecodeIdsRequest& request);

}  // namespace graphfeed
