#include "graphfeed/partitioner/feature_writer.h"

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

void write_feature(FolderDraft& draft, ColumnId column, const std::string& name,
                   const PartitionStarts& starts, const Rows& rows, const Rows& indexes) {
  draft.workspace.begin("writing the feature " + quote(name), 2 * rows.count());
  RowScatter stored(draft.workspace, rows.count(), rows.row_bytes());
  stored.place_all(rows, indexes);
  ArrayWriter out(draft, column, starts, rows.row_bytes());
  stored.drain([&](std::span<const std::byte> bytes) {
    out.append(bytes);
    draft.workspace.advance(bytes.size() / std::max<uint64_t>(rows.row_bytes(), 1));
  });
}

}  // namespace

void write_node_features(FolderDraft& draft, uint32_t type, const std::vector<NodeRows>& features,
                         std::span<const NodeIndex> index_of) {
  const auto& schemas = draft.manifest.schema.node_types[type].features;
  auto position = static_cast<uint32_t>(schemas.size() - features.size());
  for (const auto& [rows, ranks] : features) {
    const Rows indexes = map_integers(ranks, [&](NodeRank rank) { return index_of[rank]; });
    write_feature(draft, {ColumnKind::kNodeFeature, type, position}, schemas[position].name,
                  draft.manifest.node_starts[type], rows, indexes);
    ++position;
  }
}

void write_edge_features(FolderDraft& draft, uint32_t relation, const std::vector<Rows>& features,
                         const Rows& index_of) {
  const RelationSchema& schema = draft.manifest.schema.relations[relation];
  auto position = static_cast<uint32_t>(schema.features.size() - features.size());
  for (const Rows& rows : features) {
    write_feature(draft, {ColumnKind::kEdgeFeature, relation, position},
                  schema.features[position].name, draft.manifest.edge_starts[relation],
                  schema.reverse == relation ? concatenate({rows, rows}) : rows, index_of);
    ++position;
  }
}

}  // namespace graphfeed
