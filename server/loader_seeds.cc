#include "graphfeed/server/loader_seeds.h"

#include <algorithm>
#include <limits>
#include <map>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/methods.h"
#include "graphfeed/server/graph_reads.h"
#include "graphfeed/server/loader_validation.h"
#include "graphfeed/server/partition_service.h"

namespace graphfeed {
namespace {

std::vector<NodeIndex> ask_for_masked(const Cluster& cluster, uint32_t type, uint32_t feature,
                                      uint32_t part) {
  v1::ListMaskedRequest request;
  request.set_partitioning_id(cluster.book().manifest().partitioning_id);
  request.set_node_type(type);
  request.set_feature(feature);
  request.add_partitions(part);
  std::string payload;
  rpc::Call(cluster.channel(cluster.holder_of(part)), rpc::kListMasked, serialize(request),
            {.on_payload = [&](auto bytes) { payload += rpc::pack(bytes); }})
      .wait();
  std::vector<NodeIndex> nodes = rpc::unpack<NodeIndex>(payload);
  if (!nodes.empty() && std::ranges::max(nodes) >= cluster.book().node_ranges(type).total()) {
    fail(ErrorCode::kDamagedData, "the holder of partition {} sent a malformed mask", part);
  }
  return nodes;
}

std::vector<NodeIndex> masked_nodes(const Cluster& cluster, uint32_t type, uint32_t feature) {
  const PartitionBook& book = cluster.book();
  const FeatureSchema& mask = book.schema().node_types[type].features[feature];
  if (!mask.is_mask()) {
    refuse("the {} feature {} is not a mask: its rows are {} bytes of {}, and must be one bool",
           book.schema().node_noun(type), quote(mask.name), mask.row_bytes(), name_of(mask.dtype));
  }
  std::vector<NodeIndex> nodes;
  for (uint32_t part = 0; part < book.manifest().partition_count; ++part) {
    if (book.holds(part)) {
      list_masked(book, type, feature, part, nodes);
    } else {
      std::ranges::copy(ask_for_masked(cluster, type, feature, part), std::back_inserter(nodes));
    }
  }
  const auto ids = book.ids(type).user_ids();
  std::ranges::sort(nodes, {}, [&](NodeIndex node) { return ids[node]; });
  return nodes;
}

}  // namespace

std::vector<Seed> resolve_seeds(const Cluster& cluster, const v1::RegisterLoaderRequest& request) {
  const Schema& schema = cluster.book().schema();
  if (request.seeds().empty()) refuse("no seeds are given; give node IDs or the name of a mask");

  std::map<uint32_t, std::vector<NodeIndex>> by_type;
  const auto add = [&](uint32_t type, std::vector<NodeIndex> nodes) {
    if (nodes.size() > std::numeric_limits<uint32_t>::max()) refuse("there are over 2^32 seeds");
    if (!by_type.emplace(type, std::move(nodes)).second) {
      refuse("{} seeds are given twice", schema.node_noun(type));
    }
  };
  for (const auto& given : request.seeds()) {
    if (given.has_mask()) {
      for (const auto& [type, feature] :
           find_node_features(schema, given.node_type(), given.mask())) {
        add(type, masked_nodes(cluster, type, feature));
      }
    } else if (given.all()) {
      const uint32_t type = schema.find_node_type(given.node_type());
      std::vector<NodeIndex> nodes(schema.node_types[type].count);
      for (uint64_t rank = 0; rank < nodes.size(); ++rank)
        nodes[rank] = cluster.book().ids(type).index_at_rank(rank);
      add(type, std::move(nodes));
    } else {
      const uint32_t type = schema.find_node_type(given.node_type());
      add(type, find_nodes(cluster.book(), type, given.ids(), "seed"));
    }
  }

  std::vector<Seed> seeds;
  for (const auto& [type, nodes] : by_type) {
    for (uint32_t i = 0; i < nodes.size(); ++i) seeds.push_back({nodes[i], type, i});
  }
  return seeds;
}

}  // namespace graphfeed
