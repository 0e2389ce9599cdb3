#include "graphfeed/server/storage/memory_division.h"

#include <algorithm>

#include "graphfeed/partition_book/names.h"
#include "graphfeed/sampler/rows/disk/residency_plan.h"

namespace graphfeed {

std::vector<std::span<const std::byte>> list_topology(const PartitionBook& book) {
  std::vector<std::span<const std::byte>> arrays;
  arrays.reserve(book.arrays().all().size());
  for (uint32_t type = 0; type < book.schema().node_types.size(); ++type) {
    arrays.push_back(std::as_bytes(book.ids(type).user_ids()));
    for (const uint32_t part : book.held()) {
      if (!book.lists_relations(type)) break;
      arrays.push_back(std::as_bytes(book.relation_lists(type, part).offsets));
      arrays.push_back(std::as_bytes(book.relation_lists(type, part).relations));
    }
  }
  for (uint32_t relation = 0; relation < book.schema().relations.size(); ++relation) {
    const Column& sources = book.column({ColumnKind::kEdgeSource, relation});
    for (const uint32_t part : book.held()) {
      arrays.push_back(std::as_bytes(book.lists({relation}, part).offsets));
      const auto listed = book.arrays().all().find(array_names::listed_nodes(part, {relation}));
      if (listed != book.arrays().all().end()) arrays.emplace_back(listed->second.bytes());
      arrays.emplace_back(sources.shards[part], sources.ranges->size(part) * sources.row_bytes);
    }
  }
  return arrays;
}

HeldBytes::HeldBytes(const PartitionBook& book) {
  for (const auto array : list_topology(book)) topology += array.size();
  for (const auto& [id, column] : book.columns()) {
    if (has_tiers(id.kind)) (is_feature(id.kind) ? features : edge_ids) += held_bytes(book, column);
  }
}

MemoryDivision divide_memory(const HeldBytes& held, std::optional<uint64_t> feature_memory,
                             uint64_t available) {
  // An eighth is left for programs' code, and for what trainers allocate between two checks.
  const uint64_t room = available - available / 8;
  // A page of edges serves many more reads than a page of features, so edges come first.
  const uint64_t beside_topology = std::max(room - std::min(room, held.topology), room / 8);

  MemoryDivision division;
  const uint64_t wanted =
      feature_memory ? resident_within(*feature_memory, held.features) : held.features;
  division.is_short = held.topology + wanted + held.edge_ids > room;
  if (feature_memory || !division.is_short) {
    division.feature_memory = feature_memory.value_or(held.features);
    division.resident_features = wanted;
    division.resident_edge_ids =
        division.is_short ? beside_topology - std::min(beside_topology, wanted) : held.edge_ids;
  } else {
    division.feature_memory = budget_for_resident(beside_topology, held.features);
    division.resident_features = beside_topology;
  }
  division.has_edges_on_disk =
      division.is_short &&
      held.topology + std::min(division.resident_features, held.features) > room;
  return division;
}

}  // namespace graphfeed
