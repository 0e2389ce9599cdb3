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

template <typename Visit>
void for_each_masked(const PartitionBook& book, ColumnId mask, uint32_t part, Visit visit) {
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
    const uint64_t listed =
        ids ? reinterpret_cast<const uint64_t*>(ids)[row] : column.ranges->start(part) + row;
    if (listed >= limit) {
      book.fail_damaged(array_names::column(part, {ColumnKind::kEdgeId, mask.owner}),
                        "an entry is out of range");
    }
    visit(listed);
  }
}

void ask_for_masked(const Cluster& cluster, ColumnId mask, uint32_t part,
                    std::vector<bool>& is_set) {
  v1::ListMaskedRequest request;
  request.set_partitioning_id(cluster.book().manifest().partitioning_id);
  request.set_owner(mask.owner);
  request.set_feature(mask.feature);
  request.set_of_edges(mask.kind == ColumnKind::kEdgeFeature);
  request.add_partitions(part);
  std::string unread;
  const auto take = [&](std::span<const std::byte> bytes) {
    unread += rpc::pack(bytes);
    const size_t whole = unread.size() / sizeof(uint64_t) * sizeof(uint64_t);
    for (const uint64_t row : rpc::unpack<uint64_t>(unread.substr(0, whole))) {
      if (row >= is_set.size()) {
        fail(ErrorCode::kDamagedData, "the holder of partition {} lists a row that is out of range",
             part);
      }
      is_set[row] = true;
    }
    unread.erase(0, whole);
  };
  rpc::Call(cluster.channel(cluster.holder_of(part)), rpc::kListMasked, request,
            {.on_payload = take})
      .wait();
  if (!unread.empty()) rpc::fail_too_short();
}

}  // namespace

void list_masked(const PartitionBook& book, ColumnId mask, uint32_t part, Scratch<uint64_t>& rows) {
  for_each_masked(book, mask, part, [&](uint64_t row) { rows.push_back(row); });
}

std::vector<bool> read_mask(const Cluster& cluster, ColumnId mask) {
  const PartitionBook& book = cluster.book();
  const Schema& schema = book.schema();
  mask.kind == ColumnKind::kNodeFeature
      ? require_mask(schema.node_types[mask.owner].features[mask.feature],
                     schema.node_noun(mask.owner))
      : require_mask(schema.relations[mask.owner].features[mask.feature],
                     schema.edge_noun(mask.owner));

  std::vector<bool> is_set(limit_of(book, mask));
  for (uint32_t part = 0; part < book.manifest().partition_count; ++part) {
    book.holds(part) ? for_each_masked(book, mask, part, [&](uint64_t row) { is_set[row] = true; })
                     : ask_for_masked(cluster, mask, part, is_set);
  }
  return is_set;
}

}  // namespace graphfeed
