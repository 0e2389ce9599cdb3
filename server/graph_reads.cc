#include "graphfeed/server/graph_reads.h"

#include "graphfeed/common/memory_limit.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/file_names.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/hot_nodes.h"
#include "graphfeed/sampler/row_gather.h"

namespace graphfeed {
namespace {

rpc::PayloadSource payload_of(const Mapping& rows) {
  return rpc::payload_of({rows.bytes()}, rows.owner());
}

Mapping room_for_read(uint64_t bytes) {
  check_transfer_size("read", bytes);
  return Mapping::anonymous(bytes);
}

// For a column whose values are themselves indexes, which must be below `limit`.
template <typename Index>
std::vector<uint64_t> gather_indexes(const Cluster& cluster, ColumnId column,
                                     std::span<const uint64_t> rows, uint64_t limit) {
  const Mapping stored = gather_rows(cluster, column, rows);
  const auto indexes = stored.values<Index>();
  for (size_t i = 0; i < indexes.size(); ++i) {
    if (indexes[i] < limit) continue;
    const uint32_t part = cluster.book().column(column).ranges->partition_of(rows[i]);
    cluster.book().fail_damaged(column.kind == ColumnKind::kEdgeDestination
                                    ? file_names::offsets(part, column.owner)
                                    : file_names::column(part, column),
                                "an entry is out of range");
  }
  return {indexes.begin(), indexes.end()};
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

Mapping gather_rows(const Cluster& cluster, ColumnId column, std::span<const uint64_t> rows) {
  const uint64_t row_bytes = cluster.book().column(column).row_bytes;
  Mapping out = room_for_read(saturating_multiply(rows.size(), row_bytes));
  RowGather(cluster).gather_in_pieces(column, rows, out.data());
  return out;
}

std::vector<EdgeIndex> find_edges(const Cluster& cluster, uint32_t relation,
                                  std::span<const uint64_t> ids) {
  const Schema& schema = cluster.book().schema();
  const uint64_t count = schema.relations[relation].count;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] < count) continue;
    refuse("{} at position {} is no {} ID (valid: {})", static_cast<UserId>(ids[i]), i,
           schema.edge_noun(relation), count > 0 ? std::format("0 to {}", count - 1) : "none");
  }
  return gather_indexes<EdgeIndex>(cluster, {ColumnKind::kEdgeIndex, relation}, ids, count);
}

std::vector<NodeIndex> find_nodes(const PartitionBook& book, uint32_t type, const std::string& ids,
                                  const char* what) {
  const std::vector<UserId> given = rpc::unpack<UserId>(ids);
  std::vector<NodeIndex> nodes = book.ids(type).find_all(given);
  if (nodes.size() < given.size()) {
    refuse("{} {} at position {} is not a {} ID (valid: {})", what, given[nodes.size()],
           nodes.size(), book.schema().node_noun(type), book.ids(type).describe_valid());
  }
  return nodes;
}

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

  std::vector<UserId> ends;
  const auto append = [&]<typename Index>(Index, ColumnKind kind, uint32_t type) {
    const auto ids = book.ids(type).user_ids();
    for (const NodeIndex node :
         gather_indexes<Index>(cluster, {kind, relation}, edges, ids.size())) {
      ends.push_back(ids[node]);
    }
  };
  const RelationSchema& schema = book.schema().relations[relation];
  with_index_type(book.manifest().index_bytes,
                  [&](auto index) { append(index, ColumnKind::kEdgeSource, schema.source_type); });
  append(NodeIndex{}, ColumnKind::kEdgeDestination, schema.destination_type);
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
