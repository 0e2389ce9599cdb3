#include "graphfeed/sampler/rows/lookups.h"

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/file_names.h"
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
    cluster.book().fail_damaged(column.kind == ColumnKind::kEdgeDestination
                                    ? file_names::offsets(part, column.owner)
                                    : file_names::column(part, column),
                                "an entry is out of range");
  }
  return {indexes.begin(), indexes.end()};
}

}  // namespace

Mapping gather_rows(const Cluster& cluster, ColumnId column, std::span<const uint64_t> rows,
                    bool as_stored) {
  const uint64_t bytes = saturating_multiply(
      rows.size(), RowDestination{.as_stored = as_stored}.row_bytes(cluster.book().column(column)));
  check_transfer_size("read", bytes);
  Mapping out = Mapping::anonymous(bytes);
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
      refuse("{} at position {} is no {}", quote(string), ids.size(),
             book.schema().node_noun(type));
    ids.push_back(id.value_or(-1));
  }
  return ids;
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
