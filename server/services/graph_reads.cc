#include "graphfeed/server/services/graph_reads.h"

#include "graphfeed/common/escaping.h"
#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/cluster/edge_lookup.h"
#include "graphfeed/sampler/rows/hot_nodes.h"
#include "graphfeed/sampler/rows/local_rows.h"
#include "graphfeed/sampler/rows/lookups.h"
#include "graphfeed/sampler/rows/row_gather.h"
#include "graphfeed/server/planning/out_lists.h"

namespace graphfeed {
namespace {

rpc::PayloadSource payload_of(const Mapping& rows) {
  return rpc::payload_of({rows.bytes()}, rows.owner());
}

rpc::PayloadSource send_rows(const Cluster& cluster, ColumnId column,
                             std::span<const uint64_t> rows, const std::string& memory,
                             const LentMemory& lent, bool as_stored = false) {
  if (memory.empty()) return payload_of(gather_rows(cluster, column, rows, as_stored));
  const uint64_t row_bytes =
      RowDestination{.as_stored = as_stored}.row_bytes(cluster.book().column(column));
  const Mapping out = lent.find(memory, saturating_multiply(rows.size(), row_bytes));
  RowGather::gather_in_pieces(cluster, column, rows, out.data(), as_stored);
  return {};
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

rpc::PayloadSource read_rows(const Cluster& cluster, const v1::ReadNodeFeatureRequest& request,
                             const LentMemory& lent) {
  const PartitionBook& book = cluster.book();
  const uint32_t type = book.schema().find_node_type(request.node_type());
  const uint32_t feature = book.schema().find_node_feature(type, request.name());
  return send_rows(cluster, {ColumnKind::kNodeFeature, type, feature},
                   request.has_cached() ? list_hot_nodes(book.node_ranges(type), request.cached())
                                        : find_nodes(book, type, request.ids(), "ID"),
                   request.memory(), lent, request.quantized());
}

rpc::PayloadSource read_rows(const Cluster& cluster, const v1::ReadEdgeFeatureRequest& request,
                             const LentMemory& lent) {
  const Schema& schema = cluster.book().schema();
  const uint32_t relation = schema.find_relation(from_message(request.relation()));
  const uint32_t feature = schema.find_edge_feature(relation, request.name());
  return send_rows(cluster, {ColumnKind::kEdgeFeature, relation, feature},
                   find_edges(cluster, relation, rpc::unpack<uint64_t>(request.ids())),
                   request.memory(), lent);
}

rpc::PayloadSource answer(const Cluster& cluster, const v1::FindEdgesRequest& request) {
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

rpc::PayloadSource answer(const Cluster& cluster, const v1::EncodeIdsRequest& request) {
  const uint32_t type = cluster.book().schema().find_node_type(request.node_type());
  return rpc::payload_of(
      encode_ids(cluster.book(), type, request.strings(), request.allow_unknown()));
}

rpc::PayloadSource answer(const Cluster& cluster, const v1::DecodeIdsRequest& request) {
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
  check_transfer_size("read", bytes);
  const Mapping out = Mapping::anonymous(bytes);
  std::byte* next = std::ranges::copy(std::as_bytes(std::span(lengths)), out.data()).out;
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::string_view string = strings.decode(ids[i]).substr(0, lengths[i]);
    next = std::ranges::copy(std::as_bytes(std::span(string)), next).out;
  }
  return payload_of(out);
}

rpc::PayloadSource answer(const Cluster& cluster, const v1::ListNodesRequest& request) {
  const PartitionBook& book = cluster.book();
  const uint32_t type = book.schema().find_node_type(request.node_type());
  std::span<const UserId> stored = book.ids(type).user_ids();
  if (request.has_partition()) {
    const int64_t part = request.partition();
    if (part < 0 || part >= book.manifest().partition_count)
      refuse("partition is {} (valid: 0 to {})", part, book.manifest().partition_count - 1);
    stored = stored.subspan(book.node_ranges(type).start(part), book.node_ranges(type).size(part));
  }
  check_transfer_size("read", stored.size_bytes());
  std::vector<UserId> ids(stored.begin(), stored.end());
  if (request.has_partition()) {
    std::ranges::sort(ids);
  } else {
    for (uint64_t rank = 0; rank < ids.size(); ++rank)
      ids[rank] = stored[book.ids(type).index_at_rank(rank)];
  }
  return rpc::payload_of(std::move(ids));
}

rpc::PayloadSource answer(const Cluster& cluster, const v1::FindPartitionsRequest& request) {
  const PartitionBook& book = cluster.book();
  const uint32_t type = book.schema().find_node_type(request.node_type());
  std::vector<uint64_t> found = find_nodes(book, type, request.ids(), "ID");
  for (uint64_t& each : found) each = book.node_ranges(type).partition_of(each);
  return rpc::payload_of(std::move(found));
}

rpc::PayloadSource answer(const Cluster& cluster, const v1::CountByPartitionRequest&) {
  const Manifest& manifest = cluster.book().manifest();
  std::vector<uint64_t> counts;
  for (const auto* owners : {&manifest.node_starts, &manifest.edge_starts}) {
    for (const PartitionStarts& starts : *owners) {
      for (uint32_t part = 0; part < manifest.partition_count; ++part)
        counts.push_back(starts[part + 1] - starts[part]);
    }
  }
  return rpc::payload_of(std::move(counts));
}

rpc::PayloadSource answer(const Cluster& cluster, const v1::CountInEdgesRequest& request) {
  const PartitionBook& book = cluster.book();
  const uint32_t relation = book.schema().find_relation(from_message(request.relation()));
  const uint32_t type = book.schema().relations[relation].destination_type;
  return payload_of(gather_rows(cluster, {ColumnKind::kInDegree, relation},
                                find_nodes(book, type, request.ids(), "ID")));
}

rpc::PayloadSource count_out_edges(const Cluster& cluster, const v1::CountInEdgesRequest& request) {
  const PartitionBook& book = cluster.book();
  const uint32_t relation = book.schema().find_relation(from_message(request.relation()));
  const RelationSchema& edges = book.schema().relations[relation];
  if (!edges.out_edges && !edges.reverse) refuse_without_out_edges(book, relation);
  const ColumnId column = edges.out_edges ? ColumnId{ColumnKind::kOutDegree, relation}
                                          : ColumnId{ColumnKind::kInDegree, *edges.reverse};
  return payload_of(
      gather_rows(cluster, column, find_nodes(book, edges.source_type, request.ids(), "ID")));
}

rpc::PayloadSource answer(const Cluster& cluster, const v1::CheckPairsRequest& request) {
  const PartitionBook& book = cluster.book();
  const uint32_t relation = book.schema().find_relation(from_message(request.relation()));
  const RelationSchema& ends = book.schema().relations[relation];
  const auto sources = find_nodes(book, ends.source_type, request.pairs().sources(), "source");
  const auto destinations =
      find_nodes(book, ends.destination_type, request.pairs().destinations(), "destination");
  if (sources.size() != destinations.size())
    refuse("there are {} sources and {} destinations", sources.size(), destinations.size());
  const EdgeView stored(book);
  std::vector<uint8_t> answers;
  BatchCost unused;
  while (answers.size() < sources.size()) {
    std::vector<NodePair> pairs;
    for (size_t i = answers.size(); i < sources.size() && pairs.size() < kMostPairs; ++i)
      pairs.push_back({relation, sources[i], destinations[i]});
    std::ranges::copy(has_edges(cluster, stored, {}, pairs, unused), std::back_inserter(answers));
  }
  return rpc::payload_of(std::move(answers));
}

}  // namespace graphfeed
