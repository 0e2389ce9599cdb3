#include "graphfeed/partitioner/distributed/partition_writer.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/feature_writer.h"
#include "graphfeed/partitioner/folder_upload.h"
#include "graphfeed/partitioner/narrowing.h"

namespace graphfeed::distributed {
namespace {

constexpr size_t kIdColumn = 2;

// The manifest of a folder with only this partition's nodes. Relations keep their counts, which
// bound the edges' IDs.
Manifest as_only_partition(Manifest manifest, const std::vector<PlacedNodes>& types) {
  manifest.partition_count = 1;
  for (size_t type = 0; type < types.size(); ++type) {
    manifest.schema.node_types[type].count = types[type].count;
    manifest.node_starts[type] = {0, types[type].count};
  }
  manifest.edge_starts.resize(manifest.schema.relations.size());
  manifest.out_edge_starts.resize(manifest.schema.relations.size());
  return manifest;
}

}  // namespace

PartitionWriter::PartitionWriter(FolderPlan plan, uint32_t part,
                                 const std::vector<std::span<const NodeIndex>>& index_of,
                                 Workspace& workspace)
    : plan_(std::move(plan)), part_(part), workspace_(workspace) {
  for (size_t type = 0; type < index_of.size(); ++type) {
    const PartitionStarts& starts = plan_.manifest.node_starts.at(type);
    types_.push_back({index_of[type], starts.at(part), starts.at(part + 1) - starts[part]});
  }
}

PartitionWriter::Kept PartitionWriter::keep(const Array& column, Use use) {
  std::shared_ptr<ScratchFile> file = files_[use].lock();
  if (!file) files_[use] = file = workspace_.scratch_file();
  return {file, column.dtype, file->append(column.bytes())};
}

void PartitionWriter::add_node_rows(uint32_t type, uint32_t feature, const Array& indexes,
                                    const Array& rows) {
  of_nodes_[{type, feature}].emplace(
      0, KeptPiece{rows.shape.at(0), {keep(indexes, kNodeRows), keep(rows, kNodeRows)}});
}

void PartitionWriter::add_edges(Adjacency adjacency, const std::vector<Array>& columns) {
  int64_t first_id = 0;
  cast(columns.at(kIdColumn), DType::kInt64).read(0, 1, &first_id);
  KeptPiece piece{columns[kIdColumn].shape.at(0)};
  for (size_t i = 0; i < columns.size(); ++i)
    piece.columns.push_back(keep(columns[i], i < kIdColumn ? kEdgeEnds : kEdgeRest));
  of_edges_[adjacency.number()].emplace(first_id, std::move(piece));
}

Rows PartitionWriter::integers(const Pieces& pieces, size_t column) {
  std::vector<Rows> parts;
  for (const auto& [first_id, piece] : pieces) {
    const auto& [file, dtype, offset] = piece.columns.at(column);
    parts.push_back(cast(rows_in(file, offset, dtype, {piece.rows}), DType::kInt64));
  }
  return parts.empty() ? Rows() : concatenate(std::move(parts));
}

Rows PartitionWriter::feature_rows(const Pieces& pieces, size_t column, const FeatureSchema& given,
                                   const FeatureSchema& stored) const {
  std::vector<Rows> parts;
  for (const auto& [first_id, piece] : pieces) {
    const Kept& kept = piece.columns.at(column);
    parts.push_back(rows_in(kept.file, kept.offset, given.dtype, given.shape_for(piece.rows)));
  }
  if (parts.empty()) return {stored.dtype, stored.shape_for(0), nullptr};
  Rows rows = concatenate(std::move(parts));
  rows.locator = [part = part_](uint64_t) { return std::format("a row of partition {}", part); };
  return given.dtype == stored.dtype
             ? rows
             : narrow(rows, stored.dtype, "the feature " + quote(given.name));
}

void PartitionWriter::write_edges(FolderDraft& draft, PartitionReport& report) {
  const std::vector<RelationSchema>& relations = plan_.manifest.schema.relations;
  RelationLister lister(draft);
  for (uint32_t relation = 0; relation < relations.size(); ++relation) {
    for (const Adjacency adjacency : draft.manifest.adjacencies_of(relation)) {
      Pieces& pieces = of_edges_[adjacency.number()];
      PartitionEdges edges{adjacency, integers(pieces, 0), integers(pieces, 1),
                           integers(pieces, kIdColumn)};
      const std::vector<FeatureSchema>& features = relations[relation].features;
      for (size_t i = 0; i < features.size() && !adjacency.is_out; ++i) {
        edges.features.push_back(feature_rows(
            pieces, kIdColumn + 1 + i, plan_.given.relations[relation].features[i], features[i]));
      }
      pieces.clear();
      write_partition_edges(draft, lister, std::move(edges), types_, report);
    }
  }
  for (uint32_t type = 0; type < types_.size(); ++type) lister.write(type);
}

void PartitionWriter::write_node_features(FolderDraft& draft, uint32_t type) {
  const std::vector<FeatureSchema>& features = plan_.manifest.schema.node_types[type].features;
  const PlacedNodes& nodes = types_[type];
  for (uint32_t i = 0; i < features.size(); ++i) {
    const Pieces pieces = std::move(of_nodes_[{type, i}]);
    const Rows rows =
        feature_rows(pieces, 1, plan_.given.node_types[type].features[i], features[i]);
    if (rows.count() != nodes.count) {
      fail(ErrorCode::kInternal, "partition {} has {} rows of {} for {} nodes", part_, rows.count(),
           quote(features[i].name), nodes.count);
    }
    write_feature(
        draft, {ColumnKind::kNodeFeature, type, i}, features[i].name, {0, nodes.count}, rows,
        map_integers(integers(pieces, 0), [&](NodeIndex index) { return index - nodes.first; }));
  }
}

PartitionReport PartitionWriter::write(const std::string& destination) {
  StagedFolder staged(is_url(destination) ? workspace_.scratch_folder() + "/.graphfeed-upload"
                                          : destination);
  FolderDraft draft(staged, workspace_, as_only_partition(plan_.manifest, types_),
                    std::vector<Contents>(1));
  const size_t relations = plan_.manifest.schema.relations.size();
  PartitionReport report{std::vector<uint64_t>(2 * relations), std::vector<uint64_t>(relations)};
  // Features come first, so that the disk writes them while the edges are being sorted.
  for (uint32_t type = 0; type < types_.size(); ++type) write_node_features(draft, type);
  write_edges(draft, report);
  draft.finish_as_partition(part_);
  if (!is_url(destination)) {
    staged.commit();
    return report;
  }
  std::map<std::string, std::string> files;
  for (const auto& [name, path] : staged.paths_by_name()) files[in_partition(name, part_)] = path;
  upload_files(files, destination, workspace_);
  return report;
}

}  // namespace graphfeed::distributed
