#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graphfeed/partition_book/column.h"
#include "graphfeed/partition_book/edge_lists.h"
#include "graphfeed/partition_book/id_map.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partition_book/mapped_arrays.h"
#include "graphfeed/partition_book/range_map.h"
#include "graphfeed/partition_book/string_ids.h"

namespace graphfeed {

// When edges are appended or removed, an edge feature with longer rows than this may keep its rows
// in place. Column::Places then says where each edge's row is.
inline constexpr uint64_t kLongestMovedRow = 16;

// A mapped column. A shard is the part of it that is in one partition.
struct Column {
  // Each edge's row number, for a shard whose rows are not in the order of its edges.
  struct Places {
    const uint64_t* of_edges = nullptr;
    uint64_t rows = 0;  // Includes the rows of removed edges.
    std::string label;
  };

  const RangeMap* ranges;
  uint64_t row_bytes;                    // As stored.
  std::vector<const std::byte*> shards;  // Per partition; null where it is empty or not held.
  const Quantization* quantization = nullptr;
  std::vector<Places> places;  // Per partition, or empty if none has any.

  uint64_t delivered_row_bytes() const {
    return quantization ? quantization->width() * sizeof(float) : row_bytes;
  }

  uint64_t stored_rows(uint32_t part) const {
    return places.empty() || !places[part].of_edges ? ranges->size(part) : places[part].rows;
  }
  // The row number of `index` within its shard. `part` must contain `index`, and be held.
  uint64_t place_of(uint32_t part, uint64_t index) const {
    const uint64_t own = index - ranges->start(part);
    if (places.empty() || !places[part].of_edges) [[likely]]
      return own;
    const uint64_t place = places[part].of_edges[own];
    if (place >= places[part].rows) fail_bad_place(part);
    return place;
  }
  // `index` must be in range, and its partition held.
  const std::byte* row(uint64_t index) const {
    const uint32_t part = ranges->partition_of(index);
    return shards[part] + place_of(part, index) * row_bytes;
  }

  [[noreturn]] void fail_bad_place(uint32_t part) const;
};

// One version of a partition folder, mapped into memory: the top-level arrays, and the partitions
// that this process holds. Opening checks the arrays' sizes but not their contents. The version
// cannot be pruned while the book is open. Immutable, and so thread-safe.
class PartitionBook {
 public:
  // Holds every partition unless `held` lists some. The newest version is the default.
  explicit PartitionBook(const std::string& folder,
                         const std::optional<std::vector<uint32_t>>& held = std::nullopt,
                         std::optional<uint64_t> version = std::nullopt);
  PartitionBook(const PartitionBook&) = delete;
  PartitionBook& operator=(const PartitionBook&) = delete;

  const std::string& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  const Schema& schema() const { return manifest_.schema; }
  // A shared lock on this file keeps the version from being pruned. Empty if nothing is held.
  std::string pin_path() const;

  const std::vector<uint32_t>& held() const { return held_; }
  bool holds(uint32_t part) const { return holds_[part]; }
  bool holds_all() const { return held_.size() == holds_.size(); }

  const IdMap& ids(uint32_t type) const { return ids_[type]; }
  // Throws for a type whose nodes were given as integers.
  const StringIds& string_ids(uint32_t type) const;
  const RangeMap& node_ranges(uint32_t type) const { return node_ranges_[type]; }
  const RangeMap& edge_ranges(uint32_t relation) const { return edge_ranges_[relation]; }
  // How many of the relation's edge IDs each partition is assigned: an even part of each ID block.
  const RangeMap& edge_id_ranges(uint32_t relation) const { return edge_id_ranges_[relation]; }

  // Throws for a column that the graph does not have.
  const Column& column(ColumnId id) const;
  const std::map<ColumnId, Column>& columns() const { return columns_; }

  // In these three, `part` must be held. edges_by_id() needs format 2.
  const EdgeLists& lists(Adjacency adjacency, uint32_t part) const {
    return edges_[adjacency.relation][part].lists[adjacency.is_out];
  }
  const EdgesById& edges_by_id(uint32_t relation, uint32_t part) const {
    return edges_[relation][part].by_id;
  }
  const RelationLists& relation_lists(uint32_t type, uint32_t part) const {
    return relation_lists_[type][part];
  }
  bool lists_relations(uint32_t type) const { return !relation_lists_[type].empty(); }

  const MappedArrays& arrays() const { return arrays_; }

  [[noreturn]] void fail_damaged(const std::string& array, const std::string& complaint) const;

 private:
  struct Edges {
    std::array<EdgeLists, 2> lists;
    EdgesById by_id;
  };

  const Mapping& map_array(const std::string& array, uint64_t rows, uint64_t row_bytes);
  SortedSet map_set(const std::string& array, SortedSet::Shape shape);
  Column& map_column(ColumnId id, const RangeMap& ranges, uint64_t row_bytes);
  void map_feature(ColumnId id, const RangeMap& ranges, const FeatureSchema& feature);
  void map_node_type(uint32_t type);
  void map_strings(uint32_t type);
  void map_relation_lists(uint32_t type);
  void map_adjacency(Adjacency adjacency, const RangeMap& ranges);
  void map_relation(uint32_t relation);

  std::string folder_;
  Manifest manifest_;
  std::vector<uint32_t> held_;
  std::vector<bool> holds_;
  UniqueFd pin_;
  MappedArrays arrays_;
  std::vector<IdMap> ids_;
  std::map<uint32_t, StringIds> string_ids_;
  std::vector<RangeMap> node_ranges_;
  std::vector<RangeMap> edge_ranges_;
  std::vector<RangeMap> edge_id_ranges_;
  std::map<uint32_t, RangeMap> out_edge_ranges_;
  std::map<ColumnId, Column> columns_;
  std::vector<std::vector<Edges>> edges_;                   // By relation and partition.
  std::vector<std::vector<RelationLists>> relation_lists_;  // By type and partition.
};

}  // namespace graphfeed
