#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/column.h"
#include "graphfeed/partition_book/id_map.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partition_book/range_map.h"
#include "graphfeed/partition_book/string_ids.h"

namespace graphfeed {

struct Column {
  const RangeMap* ranges;
  uint64_t row_bytes;                    // As stored.
  std::vector<const std::byte*> shards;  // Per partition; null where it is empty or not held.
  const Quantization* quantization = nullptr;

  uint64_t delivered_row_bytes() const {
    return quantization ? quantization->width() * sizeof(float) : row_bytes;
  }

  // `index` must be in range, and its partition held.
  const std::byte* row(uint64_t index) const {
    const uint32_t part = ranges->partition_of(index);
    return shards[part] + (index - ranges->start(part)) * row_bytes;
  }
};

// A partition folder, mapped: the top-level files, and the partitions that this process holds.
// Opening reads no array, so it checks sizes but not contents. Immutable, and so thread-safe.
class PartitionBook {
 public:
  // Holds every partition unless `held` lists some.
  explicit PartitionBook(const std::string& folder,
                         const std::optional<std::vector<uint32_t>>& held = std::nullopt);
  PartitionBook(const PartitionBook&) = delete;
  PartitionBook& operator=(const PartitionBook&) = delete;

  const std::string& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  const Schema& schema() const { return manifest_.schema; }

  const std::vector<uint32_t>& held() const { return held_; }
  bool holds(uint32_t part) const { return holds_[part]; }
  bool holds_all() const { return held_.size() == holds_.size(); }

  const IdMap& ids(uint32_t type) const { return ids_[type]; }
  // Throws for a type whose nodes were given as integers.
  const StringIds& string_ids(uint32_t type) const;
  const RangeMap& node_ranges(uint32_t type) const { return node_ranges_[type]; }
  const RangeMap& edge_ranges(uint32_t relation) const { return edge_ranges_[relation]; }
  // The runs that the relation's edge IDs are cut into.
  const RangeMap& edge_id_ranges(uint32_t relation) const { return edge_id_ranges_[relation]; }

  // Throws for a column that the graph does not have.
  const Column& column(ColumnId id) const;
  const std::map<ColumnId, Column>& columns() const { return columns_; }

  // Where each destination's in-edges start within a held partition, and then the total.
  std::span<const uint64_t> offsets(uint32_t relation, uint32_t part) const {
    return offsets_[relation][part];
  }

  // Every array mapped, by its path within the folder.
  const std::map<std::string, Mapping>& files() const { return files_; }

  [[noreturn]] void fail_damaged(const std::string& file, const std::string& complaint) const;

 private:
  const Mapping& map_array(const std::string& file, uint64_t rows, uint64_t row_bytes);
  void map_column(ColumnId id, const RangeMap& ranges, uint64_t row_bytes);
  void map_feature(ColumnId id, const RangeMap& ranges, const FeatureSchema& feature);
  void map_node_type(uint32_t type);
  void map_strings(uint32_t type);
  void map_relation(uint32_t relation);

  std::string folder_;
  Manifest manifest_;
  std::vector<uint32_t> held_;
  std::vector<bool> holds_;
  std::map<std::string, Mapping> files_;
  std::vector<IdMap> ids_;
  std::map<uint32_t, StringIds> string_ids_;
  std::vector<RangeMap> node_ranges_;
  std::vector<RangeMap> edge_ranges_;
  std::vector<RangeMap> edge_id_ranges_;
  std::map<ColumnId, Column> columns_;
  std::vector<std::vector<std::span<const uint64_t>>> offsets_;
};

}  // namespace graphfeed
