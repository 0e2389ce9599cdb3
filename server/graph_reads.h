#pragma once

#include <string>
#include <vector>

#include "graphfeed/common/mapping.h"
#include "graphfeed/proto/framing.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/cluster.h"

// Reads by the user's IDs, from wherever the rows live. All may block on other servers.
namespace graphfeed {

// `ids` is packed int64. `what` is the word for one of them in the error, such as "seed".
std::vector<NodeIndex> find_nodes(const PartitionBook& book, uint32_t type, const std::string& ids,
                                  const char* what);

// An ID that is out of range is refused.
std::vector<EdgeIndex> find_edges(const Cluster& cluster, uint32_t relation,
                                  std::span<const uint64_t> ids);

// `rows` are indexes, and in range.
Mapping gather_rows(const Cluster& cluster, ColumnId column, std::span<const uint64_t> rows);

rpc::PayloadSource read_rows(const Cluster& cluster, const v1::ReadNodeFeatureRequest& request);
rpc::PayloadSource read_rows(const Cluster& cluster, const v1::ReadEdgeFeatureRequest& request);
rpc::PayloadSource read_rows(const Cluster& cluster, const v1::FindEdgesRequest& request);
rpc::PayloadSource read_rows(const Cluster& cluster, const v1::EncodeIdsRequest& request);
rpc::PayloadSource read_rows(const Cluster& cluster, const v1::DecodeIdsRequest& request);

}  // namespace graphfeed
