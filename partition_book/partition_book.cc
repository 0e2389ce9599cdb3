#include "graphfeed/partition_book/partition_book.h"

#include <bit>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/partition_book/versions.h"

namespace graphfeed {
namespace {

static_assert(std::endian::native == std::endian::little, "files and messages are little-endian");

PartitionStarts edge_id_starts(const RelationSchema& relation, uint32_t partition_count) {
  PartitionStarts starts(partition_count + 1);
  const std::vector<uint64_t> blocks = relation.id_blocks();
  for (size_t block = 0; block + 1 < blocks.size(); ++block) {
    for (uint32_t part = 0; part <= partition_count; ++part)
      starts[part] += even_run_start(blocks[block + 1] - blocks[block], partition_count, part);
  }
  return starts;
}

}  // namespace

void Column::fail_bad_place(uint32_t part) const {
  fail(ErrorCode::kDamagedData, "{} is damaged: an edge's row is out of range", places[part].label);
}

PartitionBook::PartitionBook(const std::string& folder,
                             const std::optional<std::vector<uint32_t>>& held,
                             std::optional<uint64_t> version)
    : folder_(on_disk(folder)),
      manifest_(read_manifest(folder, version)),
      holds_(manifest_.partition_count, !held),
      arrays_(folder, manifest_.format) {
  const uint32_t parts = manifest_.partition_count;
  for (const uint32_t part : held.value_or(std::vector<uint32_t>())) {
    if (part >= parts) {
      refuse("{} has no partition {} (valid: 0 to {})", quote(folder), part, parts - 1);
    }
    holds_[part] = true;
  }
  for (uint32_t part = 0; part < parts; ++part) {
    if (holds_[part]) held_.push_back(part);
  }
  pin_ = lock_shared(pin_path());
  arrays_.add(manifest_.contents, file_names::kManifest);
  for (const uint32_t part : held_) {
    arrays_.add(read_partition_manifest(folder, manifest_, part).contents,
                file_names::partition_manifest(part, manifest_.version()));
  }

  // Columns point into these vectors, so fill them before making the first column.
  for (const PartitionStarts& starts : manifest_.node_starts) node_ranges_.emplace_back(starts);
  for (const PartitionStarts& starts : manifest_.edge_starts) edge_ranges_.emplace_back(starts);
  for (const RelationSchema& relation : schema().relations)
    edge_id_ranges_.emplace_back(edge_id_starts(relation, parts));
  for (uint32_t type = 0; type < schema().node_types.size(); ++type) map_node_type(type);
  for (uint32_t relation = 0; relation < schema().relations.size(); ++relation) {
    map_relation(relation);
  }
  if (partitioning_in(read_manifest(folder).partitioning_id) !=
      partitioning_in(manifest_.partitioning_id)) {
    fail(ErrorCode::kDamagedData, "{} was replaced while it was being opened", quote(folder));
  }
}

std::string PartitionBook::pin_path() const {
  if (held_.empty()) return "";
  return folder_ + "/" + file_names::partition_manifest(held_.front(), manifest_.version());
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

void PartitionBook::fail_damaged(const std::string& array, const std::string& complaint) const {
  fail(ErrorCode::kDamagedData, "{} is damaged: {}", arrays_.label(array), complaint);
}

const Mapping& PartitionBook::map_array(const std::string& array, uint64_t rows,
                                        uint64_t row_bytes) {
  return arrays_.map(array, saturating_multiply(rows, row_bytes));
}

SortedSet PartitionBook::map_set(const std::string& array, SortedSet::Shape shape) {
  return {shape, shape.bytes() == 0 ? nullptr : arrays_.map(array, shape.bytes()).data()};
}

Column& PartitionBook::map_column(ColumnId id, const RangeMap& ranges, uint64_t row_bytes) {
  Column column{&ranges, row_bytes, std::vector<const std::byte*>(holds_.size())};
  for (const uint32_t part : held_) {
    const std::string name = array_names::column(part, id);
    if (id.kind == ColumnKind::kEdgeFeature && row_bytes > kLongestMovedRow &&
        arrays_.listed_bytes(array_names::row_places(part, id)) > 0) {
      const Mapping& places =
          map_array(array_names::row_places(part, id), ranges.size(part), sizeof(uint64_t));
      column.places.resize(holds_.size());
      column.places[part] = {places.values<uint64_t>().data(),
                             arrays_.listed_bytes(name) / row_bytes,
                             arrays_.label(array_names::row_places(part, id))};
    }
    column.shards[part] = map_array(name, column.stored_rows(part), row_bytes).data();
  }
  return columns_.emplace(id, std::move(column)).first->second;
}

void PartitionBook::map_feature(ColumnId id, const RangeMap& ranges, const FeatureSchema& feature) {
  map_column(id, ranges, feature.stored_row_bytes()).quantization =
      feature.quantization ? &*feature.quantization : nullptr;
}

void PartitionBook::map_node_type(uint32_t type) {
  const NodeTypeSchema& nodes = schema().node_types[type];
  const std::string by_id = array_names::nodes_by_id(type);
  ids_.emplace_back(map_array(array_names::node_ids(type), nodes.count, sizeof(UserId)),
                    map_array(by_id, nodes.count, manifest_.index_bytes), manifest_.index_bytes,
                    arrays_.label(by_id));
  if (nodes.string_ids) map_strings(type);
  for (uint32_t feature = 0; feature < nodes.features.size(); ++feature) {
    map_feature({ColumnKind::kNodeFeature, type, feature}, node_ranges_[type],
                nodes.features[feature]);
  }
  relation_lists_.emplace_back();
  if (manifest_.lists_relations(type)) map_relation_lists(type);
}

void PartitionBook::map_strings(uint32_t type) {
  const std::string offsets_name = array_names::string_offsets(type);
  const uint64_t count = schema().node_types[type].count;
  const Mapping& offsets = map_array(offsets_name, count + 1, sizeof(uint64_t));
  const Mapping& strings = arrays_.map(array_names::strings(type));
  if (const uint64_t end = offsets.values<uint64_t>().back(); end != strings.size()) {
    fail_disagreement(
        *this, array_names::strings(type), offsets_name,
        std::format("the text has {} bytes, and the offsets end at {}", strings.size(), end));
  }
  const std::string order_name = array_names::string_order(type);
  const Mapping order = schema().node_types[type].unsorted_strings
                            ? map_array(order_name, count, sizeof(UserId))
                            : Mapping();
  string_ids_.try_emplace(type, strings, offsets, order, arrays_.label(offsets_name),
                          arrays_.label(order_name));
}

void PartitionBook::map_relation_lists(uint32_t type) {
  relation_lists_[type].resize(holds_.size());
  for (const uint32_t part : held_) {
    relation_lists_[type][part] = {
        map_array(array_names::relation_offsets(part, type), node_ranges_[type].size(part) + 1,
                  sizeof(uint64_t))
            .values<uint64_t>(),
        arrays_.map(array_names::relations(part, type)).values<uint32_t>()};
  }
}

void PartitionBook::map_adjacency(Adjacency adjacency, const RangeMap& ranges) {
  static constexpr std::array<uint64_t, 1> kNoLists{};
  const RangeMap& nodes = node_ranges_[manifest_.listed_type(adjacency)];
  for (const uint32_t part : held_) {
    EdgeLists& lists = edges_[adjacency.relation][part].lists[adjacency.is_out];
    if (manifest_.format > 1 && ranges.size(part) == 0) {
      lists = {{{nodes.size(part), 0}, nullptr}, kNoLists};
      continue;
    }
    // The offsets' size says whether every node has a list.
    const std::string offsets = array_names::offsets(part, adjacency);
    const uint64_t listed =
        manifest_.format == 1
            ? nodes.size(part)
            : std::min(arrays_.listed_bytes(offsets) / sizeof(uint64_t) - 1, nodes.size(part));
    if (listed == 0 && ranges.size(part) > 0) fail_damaged(offsets, "no node has its edges");
    lists.offsets = map_array(offsets, listed + 1, sizeof(uint64_t)).values<uint64_t>();
    lists.nodes = map_set(array_names::listed_nodes(part, adjacency), {nodes.size(part), listed});
  }
  map_column(adjacency.neighbors(), ranges, manifest_.index_bytes);
  map_column(adjacency.edge_ids(), ranges, sizeof(UserId));
  const ColumnKind degree = adjacency.is_out ? ColumnKind::kOutDegree : ColumnKind::kInDegree;
  columns_.emplace(ColumnId{degree, adjacency.relation}, Column{&nodes, sizeof(uint64_t), {}});
}

void PartitionBook::map_relation(uint32_t relation) {
  const RelationSchema& edges = schema().relations[relation];
  const RangeMap& ranges = edge_ranges_[relation];
  edges_.emplace_back(holds_.size());
  map_adjacency({relation}, ranges);
  if (edges.out_edges) {
    map_adjacency(
        {relation, true},
        out_edge_ranges_.try_emplace(relation, manifest_.out_edge_starts[relation]).first->second);
  }
  if (manifest_.format == 1) {
    map_column({ColumnKind::kEdgeIndex, relation}, edge_id_ranges_[relation], sizeof(EdgeIndex));
  } else {
    for (const uint32_t part : held_) {
      const uint64_t count = ranges.size(part);
      edges_[relation][part].by_id = {
          map_set(array_names::edge_id_set(part, relation), {edges.id_count(), count}),
          map_array(array_names::edges_by_id(part, relation), count,
                    EdgesById::position_bytes(count))
              .data()};
    }
  }
  columns_.emplace(ColumnId{ColumnKind::kEdgeDestination, relation},
                   Column{&ranges, sizeof(NodeIndex), {}});
  for (uint32_t feature = 0; feature < edges.features.size(); ++feature) {
    map_feature({ColumnKind::kEdgeFeature, relation, feature}, ranges, edges.features[feature]);
  }
}

}  // namespace graphfeed
