#include "graphfeed/tables/row_space.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/proto/convert.h"

namespace graphfeed::tables {

RowSpace::RowSpace(const PartitionBook& book, const v1::Table& table) {
  const Schema& schema = book.schema();
  if (table.has_relation()) {
    const uint32_t relation = schema.find_relation(from_message(table.relation()));
    ranges_ = &book.edge_id_ranges(relation);
    noun_ = schema.edge_noun(relation);
    blocks_ = schema.relations[relation].id_blocks();
    if (blocks_.size() > 2) run_starts_.resize(book.manifest().partition_count);
    for (uint64_t part = 0, parts = run_starts_.size(); part < parts; ++part) {
      for (uint64_t block = 0, start = ranges_->start(part); block + 1 < blocks_.size(); ++block) {
        const uint64_t size = blocks_[block + 1] - blocks_[block];
        run_starts_[part].push_back(start);
        start += even_run_start(size, parts, part + 1) - even_run_start(size, parts, part);
      }
    }
    return;
  }
  const uint32_t type = schema.find_node_type(table.node_type());
  ranges_ = &book.node_ranges(type);
  nodes_ = &book.ids(type);
  if (schema.node_types[type].string_ids && !schema.node_types[type].own_ids)
    strings_ = &book.string_ids(type);
  noun_ = schema.node_noun(type);
}

uint64_t RowSpace::edge_index_of(uint64_t id) const {
  if (run_starts_.empty()) return id;
  const uint64_t block = std::ranges::upper_bound(blocks_, id) - blocks_.begin() - 1;
  const uint64_t size = blocks_[block + 1] - blocks_[block];
  const uint64_t parts = run_starts_.size();
  const uint64_t within = id - blocks_[block];
  // The longer runs come first.
  const uint64_t longer = size % parts;
  const uint64_t part = within < even_run_start(size, parts, longer)
                            ? within / (size / parts + 1)
                            : (within - longer) / (size / parts);
  return run_starts_[part][block] + within - even_run_start(size, parts, part);
}

UserId RowSpace::edge_id_at(uint64_t index) const {
  if (run_starts_.empty()) return static_cast<UserId>(index);
  const uint32_t part = ranges_->partition_of(index);
  const std::vector<uint64_t>& starts = run_starts_[part];
  const uint64_t block = std::ranges::upper_bound(starts, index) - starts.begin() - 1;
  return static_cast<UserId>(
      blocks_[block] + index - starts[block] +
      even_run_start(blocks_[block + 1] - blocks_[block], run_starts_.size(), part));
}

std::vector<UserId> RowSpace::ids_in(uint32_t part) const {
  std::vector<UserId> ids(ranges_->size(part));
  for (uint64_t i = 0; i < ids.size(); ++i) ids[i] = id_at(ranges_->start(part) + i);
  return ids;
}

std::vector<uint64_t> RowSpace::find_all(std::span<const UserId> ids) const {
  if (nodes_) return nodes_->find_all(ids);
  const auto is_edge = [&](UserId id) { return static_cast<uint64_t>(id) < ranges_->total(); };
  std::vector<uint64_t> indexes(ids.begin(), std::ranges::find_if_not(ids, is_edge));
  for (uint64_t& index : indexes) index = edge_index_of(index);
  return indexes;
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
