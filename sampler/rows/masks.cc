#include "graphfeed/sampler/rows/masks.h"

#include <algorithm>

#include "graphfeed/common/feature_search.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"

namespace graphfeed {
namespace {

// Nodes are listed by index, and edges by ID.
uint64_t limit_of(const PartitionBook& book, ColumnId mask) {
  return mask.kind == ColumnKind::kEdgeFeature ? book.schema().relations[mask.owner].id_count()
                                               : book.column(mask).ranges->total();
}

std::vector<uint64_t> list_masked_anywhere(const Cluster& cluster, ColumnId mask, uint32_t part) {
  const PartitionBook& book = cluster.book();
  std::vector<uint64_t> rows;
  if (book.holds(part)) {
    list_masked(book, mask, part, rows);
  } else {
    v1::ListMaskedRequest request;
    request.set_partitioning_id(book.manifest().partitioning_id);
    request.set_owner(mask.owner);
    request.set_feature(mask.feature);
    request.set_of_edges(mask.kind == ColumnKind::kEdgeFeature);
    request.add_partitions(part);
    std::string payload;
    rpc::Call(cluster.channel(cluster.holder_of(part)), rpc::kListMasked, request,
              {.on_payload = [&](auto bytes) { payload += rpc::pack(bytes); }})
        .wait();
    rows = rpc::unpack<uint64_t>(payload);
  }
  if (!rows.empty() && std::ranges::max(rows) >= limit_of(book, mask)) {
    fail(ErrorCode::kDamagedData, "the holder of partition {} lists a row that is out of range",
         part);
  }
  return rows;
}

}  // namespace

void list_masked(const PartitionBook& book, ColumnId mask, uint32_t part,
                 std::vector<uint64_t>& rows) {
  const Column& column = book.column(mask);
  if (column.row_bytes != 1) refuse("feature number {} is not a mask", mask.feature);
  if (part >= book.manifest().partition_count || !book.holds(part))
    refuse("this server does not hold partition {}", part);
  const std::byte* ids = mask.kind == ColumnKind::kEdgeFeature
                             ? book.column({ColumnKind::kEdgeId, mask.owner}).shards[part]
                             : nullptr;
  const uint64_t limit = limit_of(book, mask);
  for (uint64_t row = 0; row < column.ranges->size(part); ++row) {
    if (column.shards[part][row] == std::byte{0}) continue;
    rows.push_back(ids ? reinterpret_cast<const uint64_t*>(ids)[row]
                       : column.ranges->start(part) + row);
    if (rows.back() >= limit) {
      book.fail_damaged(array_names::column(part, {ColumnKind::kEdgeId, mask.owner}),
                        "an entry is out of range");
    }
  }
}

std::vector<uint64_t> find_masked(const Cluster& cluster, ColumnId mask) {
  const PartitionBook& book = cluster.book();
  const Schema& schema = book.schema();
  const bool of_nodes = mask.kind == ColumnKind::kNodeFeature;
  of_nodes ? require_mask(schema.node_types[mask.owner].features[mask.feature],
                          schema.node_noun(mask.owner))
           : require_mask(schema.relations[mask.owner].features[mask.feature],
                          schema.edge_noun(mask.owner));

  std::vector<bool> is_set(limit_of(book, mask));
  for (uint32_t part = 0; part < book.manifest().partition_count; ++part) {
    for (const uint64_t row : list_masked_anywhere(cluster, mask, part)) is_set[row] = true;
  }
  std::vector<uint64_t> rows;
  for (uint64_t rank = 0; rank < is_set.size(); ++rank) {
    const uint64_t row = of_nodes ? book.ids(mask.owner).index_at_rank(rank) : rank;
    if (is_set[row]) rows.push_back(row);
  }
  return rows;
}

}  // namespace graphfeed
