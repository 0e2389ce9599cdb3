#include "graphfeed/server/services/graph_reads.h"

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/rows/hot_nodes.h"
#include "graphfeed/sampler/rows/lookups.h"
#include "graphfeed/sampler/rows/row_gather.h"

namespace graphfeed {
namespace {

rpc::PayloadSource payload_of(const Mapping& rows) {
  return rpc::payload_of({rows.bytes()}, rows.owner());
}

Mapping room_for_read(uint64_t bytes) {
  check_transfer_size("read", bytes);
  return Mapping::anonymous(bytes);
}

std::vector<NodeIndex> list_hot_nodes(const RangeMap& ranges,
                                      const v1::ReadNodeFeatureRequest::CachedRun& run) {
  if (run.total() > ranges.total() || run.first() > run.total() ||
      run.count() > run.total() - run.first()) {
    refuse("{} rows from row {} of a cache of {} do not fit {} nodes", run.count(), run.first(),
           run.total(), ranges.total());
  }
  const HotNodes hot(ranges, run.total());
  std::vector<NodeIndex> nodes(run.count());
  for (uint64_t i = 0; i < nodes.size(); ++i) nodes[i] = hot.at(run.first() + i);
  return nodes;
}

}  // namespace

rpc::PayloadSource read_rows(const Cluster& cluster, const v1::ReadNodeFeatureRequest& request) {
  const PartitionBook& book = cluster.book();
  const uint32_t type = book.schema().find_node_type(request.node_type());
  const uint32_t feature = book.schema().find_node_feature(type, request.name());
  return payload_of(gather_rows(cluster, {ColumnKind::kNodeFeature, type, feature},
                                request.has_cached()
                                    ? list_hot_nodes(book.node_ranges(type), request.cached())
                                    : find_nodes(book, type, request.ids(), "ID")));
}

rpc::PayloadSource read_rows(const Cluster& cluster, const v1::ReadEdgeFeatureRequest& request) {
  const Schema& schema = cluster.book().schema();
  const uint32_t relation = schema.find_relation(from_message(request.relation()));
  const uint32_t feature = schema.find_edge_feature(relation, request.name());
  return payload_of(
      gather_rows(cluster, {ColumnKind::kEdgeFeature, relation, feature},
                  find_edges(cluster, relation, rpc::unpack<uint64_t>(request.ids()))));
}

rpc::PayloadSource read_rows(const Cluster& cluster, const v1::FindEdgesRequest& request) {
  const PartitionBook& book = cluster.book();
  const uint32_t relation = book.schema().find_relation(from_message(request.relation()));
  const std::vector<EdgeIndex> edges =
      find_edges(cluster, relation, rpc::unpack<uint64_t>(request.ids()));

  const auto [sources, destinations] = find_ends(cluster, relation, edges);
  const RelationSchema& schema = book.schema().relations[relation];
  std::vector<UserId> ends;
  ends.reserve(2 * edges.size());
  for (const NodeIndex node : sources)
    ends.push_back(book.ids(schema.source_type).user_ids()[node]);
  for (const NodeIndex node : destinations)
    ends.push_back(book.ids(schema.destination_type).user_ids()[node]);
  return rpc::payload_of(std::move(ends));
}

rpc::PayloadSource read_rows(const Cluster& cluster, const v1::EncodeIdsRequest& request) {
  const Schema& schema = cluster.book().schema();
  const uint32_t type = schema.find_node_type(request.node_type());
  const StringIds& strings = cluster.book().string_ids(type);
  std::vector<UserId> ids;
  for (const std::string& string : request.strings()) {
    const auto id = strings.encode(string);
    if (!id)
      refuse("{} at position {} is no {}", quote(string), ids.size(), schema.node_noun(type));
    ids.push_back(*id);
  }
  return rpc::payload_of(std::move(ids));
}

rpc::PayloadSource read_rows(const Cluster& cluster, const v1::DecodeIdsRequest& request) {
  const Schema& schema = cluster.book().schema();
  const uint32_t type = schema.find_node_type(request.node_type());
  const StringIds& strings = cluster.book().string_ids(type);
  const auto ids = rpc::unpack<uint64_t>(request.ids());
  std::vector<uint64_t> lengths;
  uint64_t bytes = ids.size() * sizeof(uint64_t);
  for (const uint64_t id : ids) {
    if (id >= strings.count()) {
      refuse("ID {} at position {} is not a {} ID (valid: {})", static_cast<UserId>(id),
             lengths.size(), schema.node_noun(type), cluster.book().ids(type).describe_valid());
    }
    bytes += lengths.emplace_back(strings.decode(id).size());
  }
  const Mapping out = room_for_read(bytes);
  std::byte* next = std::ranges::copy(std::as_bytes(std::span(lengths)), out.data()).out;
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::string_view string = strings.decode(ids[i]).substr(0, lengths[i]);
    next = std::ranges::copy(std::as_bytes(std::span(string)), next).out;
  }
  return payload_of(out);
}

}  // namespace graphfeed
