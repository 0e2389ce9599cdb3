#include "graphfeed/partition_book/partition_book.h"

#include <bit>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/file_names.h"
#include "graphfeed/partition_book/verify.h"

namespace graphfeed {

static_assert(std::endian::native == std::endian::little, "files and messages are little-endian");

PartitionBook::PartitionBook(const std::string& folder,
                             const std::optional<std::vector<uint32_t>>& held)
    : folder_(folder), manifest_(read_manifest(folder)), holds_(manifest_.partition_count, !held) {
  const uint32_t parts = manifest_.partition_count;
  for (const uint32_t part : held.value_or(std::vector<uint32_t>())) {
    if (part >= parts) {
      refuse("{} has no partition {} (valid: 0 to {})", quote(folder), part, parts - 1);
    }
    holds_[part] = true;
  }
  for (uint32_t part = 0; part < parts; ++part) {
    if (!holds_[part]) continue;
    read_partition_manifest(folder, manifest_, part);
    held_.push_back(part);
  }

  // Columns point at these, so all are in place before the first column is made.
  for (const PartitionStarts& starts : manifest_.node_starts) node_ranges_.emplace_back(starts);
  for (const PartitionStarts& starts : manifest_.edge_starts) {
    edge_ranges_.emplace_back(starts);
    edge_id_ranges_.emplace_back(edge_id_starts(starts.back(), parts));
  }
  for (uint32_t type = 0; type < schema().node_types.size(); ++type) map_node_type(type);
  for (uint32_t relation = 0; relation < schema().relations.size(); ++relation) {
    map_relation(relation);
  }
  if (read_manifest(folder).partitioning_id != manifest_.partitioning_id) {
    fail(ErrorCode::kDamagedData, "{} was replaced while it was being opened", quote(folder));
  }
}

const Column& PartitionBook::column(ColumnId id) const {
  const auto found = columns_.find(id);
  if (found == columns_.end()) {
    refuse("the graph has no column of kind {} for type {} and feature {}",
           static_cast<int>(id.kind), id.owner, id.feature);
  }
  return found->second;
}

const StringIds& PartitionBook::string_ids(uint32_t type) const {
  const auto found = string_ids_.find(type);
  if (found == string_ids_.end()) {
    refuse("the {} IDs were given as integers, so they have no strings; use the integers",
           schema().node_noun(type));
  }
  return found->second;
}

void PartitionBook::fail_damaged(const std::string& file, const std::string& complaint) const {
  fail(ErrorCode::kDamagedData, "{} is damaged: {}", quote(folder_ + "/" + file), complaint);
}

const Mapping& PartitionBook::map_array(const std::string& file, uint64_t rows,
                                        uint64_t row_bytes) {
  const Mapping& mapping = files_[file] = Mapping::of_file(folder_ + "/" + file);
  const uint64_t expected = saturating_multiply(rows, row_bytes);
  if (mapping.size() != expected) {
    fail_damaged(file, std::format("it has {} bytes and should have {}", mapping.size(), expected));
  }
  return mapping;
}

void PartitionBook::map_column(ColumnId id, const RangeMap& ranges, uint64_t row_bytes) {
  Column column{&ranges, row_bytes, std::vector<const std::byte*>(holds_.size())};
  for (const uint32_t part : held_) {
    column.shards[part] =
        map_array(file_names::column(part, id), ranges.size(part), row_bytes).data();
  }
  columns_.emplace(id, std::move(column));
}

void PartitionBook::map_feature(ColumnId id, const RangeMap& ranges, const FeatureSchema& feature) {
  map_column(id, ranges, feature.stored_row_bytes());
  if (feature.quantization) columns_.at(id).quantization = &*feature.quantization;
}

void PartitionBook::map_node_type(uint32_t type) {
  const NodeTypeSchema& nodes = schema().node_types[type];
  const std::string by_id = file_names::nodes_by_id(type);
  ids_.emplace_back(map_array(file_names::node_ids(type), nodes.count, sizeof(UserId)),
                    map_array(by_id, nodes.count, manifest_.index_bytes), manifest_.index_bytes,
                    folder_ + "/" + by_id);
  if (nodes.string_ids) map_strings(type);
  for (uint32_t feature = 0; feature < nodes.features.size(); ++feature) {
    map_feature({ColumnKind::kNodeFeature, type, feature}, node_ranges_[type],
                nodes.features[feature]);
  }
}

void PartitionBook::map_strings(uint32_t type) {
  const std::string offsets_file = file_names::string_offsets(type);
  const uint64_t count = schema().node_types[type].count;
  const Mapping& offsets = map_array(offsets_file, count + 1, sizeof(uint64_t));
  const std::string strings_file = file_names::strings(type);
  const Mapping& strings = files_[strings_file] = Mapping::of_file(folder_ + "/" + strings_file);
  if (const uint64_t end = offsets.values<uint64_t>().back(); end != strings.size()) {
    fail_disagreement(
        *this, strings_file, offsets_file,
        std::format("the text has {} bytes, and the offsets end at {}", strings.size(), end));
  }
  const std::string order_file = file_names::string_order(type);
  const Mapping order = schema().node_types[type].unsorted_strings
                            ? map_array(order_file, count, sizeof(UserId))
                            : Mapping();
  string_ids_.try_emplace(type, strings, offsets, order, folder_ + "/" + offsets_file,
                          folder_ + "/" + order_file);
}

void PartitionBook::map_relation(uint32_t relation) {
  const RelationSchema& edges = schema().relations[relation];
  const RangeMap& ranges = edge_ranges_[relation];
  auto& offsets = offsets_.emplace_back(holds_.size());
  for (const uint32_t part : held_) {
    const uint64_t destinations = node_ranges_[edges.destination_type].size(part);
    offsets[part] =
        map_array(file_names::offsets(part, relation), destinations + 1, sizeof(uint64_t))
            .values<uint64_t>();
  }
  map_column({ColumnKind::kEdgeSource, relation}, ranges, manifest_.index_bytes);
  map_column({ColumnKind::kEdgeId, relation}, ranges, sizeof(UserId));
  map_column({ColumnKind::kEdgeIndex, relation}, edge_id_ranges_[relation], sizeof(EdgeIndex));
  columns_.emplace(ColumnId{ColumnKind::kEdgeDestination, relation},
                   Column{&ranges, sizeof(NodeIndex), {}});
  columns_.emplace(ColumnId{ColumnKind::kInDegree, relation},
                   Column{&node_ranges_[edges.destination_type], sizeof(uint64_t), {}});
  for (uint32_t feature = 0; feature < edges.features.size(); ++feature) {
    map_feature({ColumnKind::kEdgeFeature, relation, feature}, ranges, edges.features[feature]);
  }
}

}  // namespace graphfeed
