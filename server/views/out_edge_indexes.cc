#include "graphfeed/server/views/out_edge_indexes.h"

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/sampler/rows/lookups.h"

namespace graphfeed {
namespace {

// In a relation that is its own reverse, the two halves of each block of IDs mirror each other.
void turn_round(const RelationSchema& relation, std::vector<uint64_t>& ids) {
  const std::vector<uint64_t> blocks = relation.id_blocks();
  for (uint64_t& id : ids) {
    const auto end = std::ranges::upper_bound(blocks, id);
    if (end == blocks.end()) continue;
    const uint64_t half = (*end - end[-1]) / 2;
    id = id - end[-1] < half ? id + half : id - half;
  }
}

[[noreturn]] void fail_unknown_id(const PartitionBook& book, uint32_t relation,
                                  const std::string& array, uint64_t id) {
  std::vector<std::string> suspects{book.arrays().label(array)};
  for (const uint32_t part : book.held()) {
    if (const std::string set = array_names::edge_id_set(part, relation);
        book.arrays().listed_bytes(set) > 0)
      suspects.push_back(book.arrays().label(set));
  }
  fail(ErrorCode::kDamagedData,
       "{} {} is stored as an out-edge but not as an in-edge, so one of these is damaged: {}; run "
       "`graphfeed verify`",
       book.schema().edge_noun(relation), id, join(suspects));
}

}  // namespace

std::vector<EdgeIndex> index_out_edges(const Cluster& cluster, uint32_t relation, Adjacency stored,
                                       uint32_t part) {
  const PartitionBook& book = cluster.book();
  const Column& column = book.column(stored.edge_ids());
  const auto* first = reinterpret_cast<const uint64_t*>(column.shards[part]);
  std::vector<uint64_t> ids(first, first + column.ranges->size(part));
  if (!stored.is_out && stored.relation == relation)
    turn_round(book.schema().relations[relation], ids);
  std::vector<EdgeIndex> edges = search_edges(cluster, relation, ids);
  if (const auto lost = std::ranges::find(edges, kNoEdge); lost != edges.end()) {
    fail_unknown_id(book, relation, array_names::column(part, stored.edge_ids()),
                    ids[lost - edges.begin()]);
  }
  return edges;
}

}  // namespace graphfeed
