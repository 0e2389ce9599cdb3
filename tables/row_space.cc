#include "graphfeed/tables/row_space.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/proto/convert.h"

namespace graphfeed::tables {

RowSpace::RowSpace(const PartitionBook& book, const v1::Table& table) {
  const Schema& schema = book.schema();
  if (table.has_relation()) {
    const uint32_t relation = schema.find_relation(from_message(table.relation()));
    ranges_ = &book.edge_id_ranges(relation);
    noun_ = schema.edge_noun(relation);
    return;
  }
  const uint32_t type = schema.find_node_type(table.node_type());
  ranges_ = &book.node_ranges(type);
  nodes_ = &book.ids(type);
  if (schema.node_types[type].string_ids && !schema.node_types[type].unsorted_strings)
    strings_ = &book.string_ids(type);
  noun_ = schema.node_noun(type);
}

std::vector<UserId> RowSpace::ids_in(uint32_t part) const {
  std::vector<UserId> ids(ranges_->size(part));
  for (uint64_t i = 0; i < ids.size(); ++i) ids[i] = id_at(ranges_->start(part) + i);
  return ids;
}

std::vector<uint64_t> RowSpace::find_all(std::span<const UserId> ids) const {
  if (nodes_) return nodes_->find_all(ids);
  const auto is_edge = [&](UserId id) { return static_cast<uint64_t>(id) < ranges_->total(); };
  return {ids.begin(), std::ranges::find_if_not(ids, is_edge)};
}

std::vector<uint64_t> RowSpace::require_all(std::span<const UserId> ids) const {
  std::vector<uint64_t> indexes = find_all(ids);
  if (indexes.size() == ids.size()) return indexes;
  const uint64_t count = ranges_->total();
  refuse("ID {} at position {} is not a {} ID (valid: {})", ids[indexes.size()], indexes.size(),
         noun_,
         nodes_      ? nodes_->describe_valid()
         : count > 0 ? std::format("0 to {}", count - 1)
                     : "none");
}

}  // namespace graphfeed::tables
