#include "graphfeed/partitioner/stored_graph.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partition_book/file_names.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

DType index_dtype(const Manifest& manifest) {
  return *find_dtype(DTypeKind::kUnsigned, manifest.index_bytes);
}

// Refuses, once it is read, an index that is not below `limit`.
Rows checked_indexes(const Rows& stored, uint64_t limit) {
  const Rows indexes = cast(stored, DType::kInt64);
  return convert(
      indexes, DType::kInt64, {},
      [indexes, limit](const std::byte* in, uint64_t first, uint64_t count, std::byte* out) {
        for (uint64_t i = 0; i < count; ++i) {
          if (reinterpret_cast<const uint64_t*>(in)[i] >= limit)
            fail(ErrorCode::kDamagedData, "{} is out of range", indexes.where(first + i));
        }
        std::memcpy(out, in, count * sizeof(uint64_t));
      });
}

FeatureInput input_of(const FeatureSchema& feature, Rows rows, std::optional<Rows> ids) {
  FeatureInput input{feature.name, std::move(rows), std::move(ids), feature.categories};
  if (feature.quantization) input.quantized = feature;
  return input;
}

}  // namespace

bool is_partition_folder(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path + "/" + file_names::kManifest, unreadable);
}

StoredGraph::StoredGraph(std::string folder)
    : folder_(std::move(folder)), manifest_(read_manifest(folder_)) {
  for (uint32_t part = 0; part < manifest_.partition_count; ++part)
    part_files_.push_back(read_partition_manifest(folder_, manifest_, part).files);
}

Rows StoredGraph::array(const FileRecords& records, const std::string& name, DType dtype,
                        std::vector<int64_t> shape, Workspace& workspace) const {
  const std::string path = folder_ + "/" + name;
  const auto file = open_input(path);
  workspace.begin("checking " + name, file->size());
  Checksum checksum;
  for_each_block(rows_in(file, 0, DType::kUInt8, {static_cast<int64_t>(file->size())}),
                 [&](uint64_t, const Array& block) {
                   checksum.add(block.bytes());
                   workspace.advance(block.rows());
                 });
  if (!records.contains(name) || records.at(name).xxh3 != checksum.to_hex())
    fail(ErrorCode::kDamagedData, "{} is damaged: its checksum is not the one in its manifest",
         quote(path));
  if (shape.empty()) shape = {static_cast<int64_t>(file->size())};
  return located_in(within(quote(path), [&] { return rows_in(file, 0, dtype, shape); }), path);
}

Rows StoredGraph::column(ColumnId id, const PartitionStarts& starts, const FeatureSchema& schema,
                         Workspace& workspace) const {
  if (schema.quantization) {
    const auto bytes = static_cast<int64_t>(schema.stored_row_bytes());
    return column(id, starts, {.dtype = DType::kUInt8, .row_shape = {bytes}}, workspace);
  }
  std::vector<Rows> parts(manifest_.partition_count);
  for (uint32_t part = 0; part < parts.size(); ++part) {
    parts[part] = array(part_files_[part], file_names::column(part, id), schema.dtype,
                        schema.shape_for(starts[part + 1] - starts[part]), workspace);
  }
  return concatenate(std::move(parts));
}

Rows StoredGraph::ids_by_index(uint32_t type, Workspace& workspace) const {
  const auto count = static_cast<int64_t>(manifest_.schema.node_types[type].count);
  return array(manifest_.files, file_names::node_ids(type), DType::kInt64, {count}, workspace);
}

Rows StoredGraph::node_indexes_by_rank(uint32_t type, Workspace& workspace) const {
  const uint64_t count = manifest_.schema.node_types[type].count;
  return checked_indexes(array(manifest_.files, file_names::nodes_by_id(type),
                               index_dtype(manifest_), {static_cast<int64_t>(count)}, workspace),
                         count);
}

// The result holds the type's IDs in memory.
Rows StoredGraph::ids_at(const Rows& indexes, uint32_t type, Workspace& workspace) const {
  const auto ids = std::make_shared<LargeVector<int64_t>>(
      workspace.load<int64_t>(ids_by_index(type, workspace), "the node IDs"));
  return map_integers(checked_indexes(indexes, ids->size()),
                      [ids](int64_t index) { return (*ids)[index]; });
}

Rows StoredGraph::ids_by_rank(uint32_t type, Workspace& workspace) const {
  return spool(workspace, ids_at(node_indexes_by_rank(type, workspace), type, workspace));
}

std::optional<StringsInput> StoredGraph::strings(uint32_t type, Workspace& workspace) const {
  const NodeTypeSchema& nodes = manifest_.schema.node_types[type];
  if (!nodes.string_ids) return std::nullopt;
  StringsInput strings{
      array(manifest_.files, file_names::string_offsets(type), DType::kUInt64,
            {static_cast<int64_t>(nodes.count) + 1}, workspace),
      array(manifest_.files, file_names::strings(type), DType::kUInt8, {}, workspace)};
  if (nodes.unsorted_strings) {
    strings.order = array(manifest_.files, file_names::string_order(type), DType::kInt64,
                          {static_cast<int64_t>(nodes.count)}, workspace);
  }
  return strings;
}

Rows StoredGraph::edge_indexes_by_id(uint32_t relation, Workspace& workspace) const {
  const uint64_t count = manifest_.schema.relations[relation].count;
  return checked_indexes(
      column({ColumnKind::kEdgeIndex, relation}, edge_id_starts(count, manifest_.partition_count),
             {.dtype = DType::kInt64}, workspace),
      count);
}

RelationInput StoredGraph::relation_input(uint32_t relation, Workspace& workspace) const {
  const RelationSchema& schema = manifest_.schema.relations[relation];
  const PartitionStarts& starts = manifest_.edge_starts[relation];
  const PartitionStarts& nodes = manifest_.node_starts[schema.destination_type];
  auto offsets = workspace.allocate<int64_t>(nodes.back() + 1, "the edges' offsets");
  for (uint32_t part = 0; part < manifest_.partition_count; ++part) {
    const std::string name = file_names::offsets(part, relation);
    const auto own = std::span(offsets).subspan(nodes[part], nodes[part + 1] - nodes[part] + 1);
    array(part_files_[part], name, DType::kInt64, {std::ssize(own)}, workspace)
        .read(0, own.size(), own.data());
    if (own.front() != 0 || !std::ranges::is_sorted(own) ||
        std::cmp_not_equal(own.back(), starts[part + 1] - starts[part]))
      fail(ErrorCode::kDamagedData, "{} is damaged: the offsets do not fit the edges",
           quote(folder_ + "/" + name));
    for (int64_t& offset : own) offset += static_cast<int64_t>(starts[part]);
  }

  const Rows ids =
      column({ColumnKind::kEdgeId, relation}, starts, {.dtype = DType::kInt64}, workspace);
  const auto by_id = [&](const Rows& stored) {
    workspace.begin("putting the " + manifest_.schema.edge_noun(relation) + "s in order of ID",
                    stored.count());
    return scatter(workspace, stored, ids,
                   schema.reverse == relation ? schema.count / 2 : schema.count);
  };
  RelationInput input{manifest_.schema.relation_name(relation)};
  input.undirected = schema.reverse.has_value();
  if (schema.imported_reverse)
    input.imported_reverse = manifest_.schema.relation_name(*schema.imported_reverse);
  input.destinations =
      by_id(ids_at(runs_of(std::make_shared<LargeVector<int64_t>>(std::move(offsets))),
                   schema.destination_type, workspace));
  input.sources = by_id(ids_at(column({ColumnKind::kEdgeSource, relation}, starts,
                                      {.dtype = index_dtype(manifest_)}, workspace),
                               schema.source_type, workspace));
  for (uint32_t i = 0; i < schema.features.size(); ++i) {
    const FeatureSchema& feature = schema.features[i];
    input.features.push_back(input_of(
        feature, by_id(column({ColumnKind::kEdgeFeature, relation, i}, starts, feature, workspace)),
        {}));
  }
  return input;
}

GraphInput StoredGraph::to_input(Workspace& workspace) const {
  const Schema& schema = manifest_.schema;
  GraphInput input{schema.typed};
  for (uint32_t type = 0; type < schema.node_types.size(); ++type) {
    NodeTypeInput& nodes = input.node_types.emplace_back(schema.node_types[type].name, std::nullopt,
                                                         ids_by_rank(type, workspace));
    nodes.strings = strings(type, workspace);
    const Rows stored_ids = ids_by_index(type, workspace);
    for (const FeatureSchema& feature : schema.node_types[type].features) {
      const ColumnId id{ColumnKind::kNodeFeature, type,
                        static_cast<uint32_t>(nodes.features.size())};
      nodes.features.push_back(input_of(
          feature, column(id, manifest_.node_starts[type], feature, workspace), stored_ids));
    }
  }
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    if (schema.relations[relation].reverse.value_or(relation) >= relation)
      input.relations.push_back(relation_input(relation, workspace));
  }
  return input;
}

}  // namespace graphfeed
