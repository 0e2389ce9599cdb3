#pragma once

#include <google/protobuf/repeated_ptr_field.h>

#include <span>
#include <string>
#include <vector>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/edge_search.h"
#include "graphfeed/sampler/cluster/cluster.h"

// Look-ups from users' IDs to indexes, and from indexes to rows. The functions that take a cluster
// may block on other servers.
namespace graphfeed {

// `ids` is packed int64. `what` is the word for one of them in the error, such as "seed".
std::vector<NodeIndex> find_nodes(const PartitionBook& book, uint32_t type, const std::string& ids,
                                  const char* what);

// An unknown string throws or, with `allow_unknown`, gets the invalid ID -1.
std::vector<UserId> encode_ids(const PartitionBook& book, uint32_t type,
                               const google::protobuf::RepeatedPtrField<std::string>& strings,
                               bool allow_unknown);

// An ID that is out of range, or whose edge has been removed, gets kNoEdge.
std::vector<EdgeIndex> search_edges(const Cluster& cluster, uint32_t relation,
                                    std::span<const uint64_t> ids);
// Like search_edges(), but throws for such an ID.
std::vector<EdgeIndex> find_edges(const Cluster& cluster, uint32_t relation,
                                  std::span<const uint64_t> ids);

struct EdgeEnds {
  std::vector<NodeIndex> sources;
  std::vector<NodeIndex> destinations;
};

EdgeEnds find_ends(const Cluster& cluster, uint32_t relation, std::span<const EdgeIndex> edges);

// `rows` are indexes, and must be in range.
Mapping gather_rows(const Cluster& cluster, ColumnId column, std::span<const uint64_t> rows,
                    bool as_stored = false);

}  // namespace graphfeed
