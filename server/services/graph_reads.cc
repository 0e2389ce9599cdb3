#include "graphfeed/server/services/graph_reads.h"

#include "graphfeed/common/escaping.h"
#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/cluster/edge_lookup.h"
#include "graphfeed/sampler/rows/lookups.h"
#include "graphfeed/server/planning/out_lists.h"

namespace graphfeed {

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

namespace {

rpc::PayloadSource payload_of(const Mapping& rows) {
  return rpc::payload_of({rows.bytes()}, rows.owner());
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
  const std::shared_ptr<void> reservation = reserve_working_memory(bytes);
  const Mapping out = Mapping::anonymous(bytes).keeping(reservation);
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
  const auto listed = std::make_shared<Scratch<UserId>>(stored.begin(), stored.end());
  Scratch<UserId>& ids = *listed;
  if (request.has_partition()) {
    std::ranges::sort(ids);
  } else {
    for (uint64_t rank = 0; rank < ids.size(); ++rank)
      ids[rank] = stored[book.ids(type).index_at_rank(rank)];
  }
  return rpc::payload_of({std::as_bytes(std::span(ids))}, listed);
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

}  // namespace

void serve_graph_reads(CallDispatcher& calls) {
  const auto serve_by = [&](auto method, auto make_payload) {
    calls.serve(method, Caller::kTrainer, [make_payload](const auto& request, const Served& call) {
      call->with_cluster(
          [&](const Cluster& cluster) { call->reply({}, make_payload(cluster, request)); });
    });
  };
  const auto serve = [&](auto... methods) {
    (serve_by(methods,
              [](const Cluster& cluster, const auto& request) { return answer(cluster, request); }),
     ...);
  };
  serve(rpc::kFindEdges, rpc::kEncodeIds, rpc::kDecodeIds, rpc::kListNodes, rpc::kFindPartitions,
        rpc::kCountByPartition, rpc::kCountInEdges, rpc::kCheckPairs);
  serve_by(rpc::kCountOutEdges, count_out_edges);
}

}  // namespace graphfeed
