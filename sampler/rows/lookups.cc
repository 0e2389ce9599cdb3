#include "graphfeed/sampler/rows/lookups.h"

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/rows/local_rows.h"
#include "graphfeed/sampler/rows/row_gather.h"

namespace graphfeed {
namespace {

// For a column whose values are themselves indexes, which must be below `limit`.
template <typename Index>
std::vector<uint64_t> gather_indexes(const Cluster& cluster, ColumnId column,
                                     std::span<const uint64_t> rows, uint64_t limit) {
  const Mapping stored = gather_rows(cluster, column, rows);
  const auto indexes = stored.values<Index>();
  for (size_t i = 0; i < indexes.size(); ++i) {
    if (indexes[i] < limit) continue;
    const uint32_t part = cluster.book().column(column).ranges->partition_of(rows[i]);
    cluster.book().fail_damaged(array_names::column(part, column), "an entry is out of range");
  }
  return {indexes.begin(), indexes.end()};
}

// Any other server may have an edge, so each is asked.
void ask_for_edges(const Cluster& cluster, uint32_t relation, std::span<const uint64_t> ids,
                   std::span<EdgeIndex> edges) {
  struct Answer {
    std::vector<EdgeIndex> edges;
    rpc::PayloadReader reader;
    std::optional<rpc::Call> call;
  };
  v1::FindEdgeIndexesRequest request;
  request.set_partitioning_id(cluster.book().manifest().partitioning_id);
  request.set_relation(relation);
  request.set_ids(rpc::pack(ids));
  std::vector<Answer> answers(cluster.holder_count() - 1);
  for (uint32_t holder = Cluster::kLocal + 1; Answer& answer : answers) {
    answer.edges.resize(ids.size());
    answer.reader.expect(std::as_writable_bytes(std::span(answer.edges)));
    answer.call.emplace(cluster.channel(holder++), rpc::kFindEdgeIndexes, request,
                        rpc::CallOptions{.on_payload = answer.reader.sink()});
  }
  for (Answer& answer : answers) {
    answer.call->wait();
    answer.reader.finish();
    for (size_t i = 0; i < ids.size(); ++i) edges[i] = std::min(edges[i], answer.edges[i]);
  }
}

}  // namespace

Mapping gather_rows(const Cluster& cluster, ColumnId column, std::span<const uint64_t> rows,
                    bool as_stored) {
  const uint64_t bytes = saturating_multiply(
      rows.size(), RowDestination{.as_stored = as_stored}.row_bytes(cluster.book().column(column)));
  check_transfer_size("read", bytes);
  const std::shared_ptr<void> reservation = reserve_working_memory(bytes);
  Mapping out = Mapping::anonymous(bytes).keeping(reservation);
  RowGather::gather_in_pieces(cluster, column, rows, out.data(), as_stored);
  return out;
}

std::vector<UserId> encode_ids(const PartitionBook& book, uint32_t type,
                               const google::protobuf::RepeatedPtrField<std::string>& strings,
                               bool allow_unknown) {
  const StringIds& known = book.string_ids(type);
  std::vector<UserId> ids;
  for (const std::string& string : strings) {
    const auto id = known.encode(string);
    if (!id && !allow_unknown)
      refuse("{} at position {} is not a known {}", quote(string), ids.size(),
             book.schema().node_noun(type));
    ids.push_back(id.value_or(-1));
  }
  return ids;
}

std::vector<EdgeIndex> search_edges(const Cluster& cluster, uint32_t relation,
                                    std::span<const uint64_t> ids) {
  constexpr size_t kMostAtOnce = 1 << 18;
  const PartitionBook& book = cluster.book();
  const RelationSchema& schema = book.schema().relations[relation];
  std::vector<EdgeIndex> edges = find_held_edges(book, relation, ids);
  std::vector<size_t> places;
  std::vector<uint64_t> missing;
  for (size_t next = 0; next < ids.size(); places.clear(), missing.clear()) {
    for (; next < ids.size() && missing.size() < kMostAtOnce; ++next) {
      if (edges[next] == kNoEdge && ids[next] < schema.id_count())
        missing.push_back(ids[places.emplace_back(next)]);
    }
    if (missing.empty()) continue;
    std::vector<EdgeIndex> found(missing.size(), kNoEdge);
    if (book.manifest().format == 1) {
      found = gather_indexes<EdgeIndex>(cluster, {ColumnKind::kEdgeIndex, relation}, missing,
                                        schema.count);
    } else if (cluster.has_peers()) {
      ask_for_edges(cluster, relation, missing, found);
    }
    for (size_t i = 0; i < found.size(); ++i) {
      edges[places[i]] = found[i];
      if (found[i] < schema.count || (found[i] == kNoEdge && schema.removed > 0)) continue;
      fail(ErrorCode::kDamagedData, "no partition has {} {}; run `graphfeed verify`",
           book.schema().edge_noun(relation), missing[i]);
    }
  }
  return edges;
}

std::vector<EdgeIndex> find_edges(const Cluster& cluster, uint32_t relation,
                                  std::span<const uint64_t> ids) {
  std::vector<EdgeIndex> edges = search_edges(cluster, relation, ids);
  const size_t i = std::ranges::find(edges, kNoEdge) - edges.begin();
  if (i == edges.size()) return edges;
  const Schema& schema = cluster.book().schema();
  const uint64_t count = schema.relations[relation].id_count();
  if (ids[i] < count) {
    refuse("the {} {} at position {} has been removed", schema.edge_noun(relation), ids[i], i);
  }
  refuse("{} at position {} is not a known {} ID (valid: {})", static_cast<UserId>(ids[i]), i,
         schema.edge_noun(relation), count > 0 ? std::format("0 to {}", count - 1) : "none");
}

EdgeEnds find_ends(const Cluster& cluster, uint32_t relation, std::span<const EdgeIndex> edges) {
  const PartitionBook& book = cluster.book();
  const RelationSchema& schema = book.schema().relations[relation];
  return {with_index_type(book.manifest().index_bytes,
                          [&]<typename Index>(Index) {
                            return gather_indexes<Index>(
                                cluster, {ColumnKind::kEdgeSource, relation}, edges,
                                book.node_ranges(schema.source_type).total());
                          }),
          gather_indexes<NodeIndex>(cluster, {ColumnKind::kEdgeDestination, relation}, edges,
                                    book.node_ranges(schema.destination_type).total())};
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

}  // namespace graphfeed
