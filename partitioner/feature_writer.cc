#include "graphfeed/partitioner/feature_writer.h"

#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {

void write_feature(FolderDraft& draft, ColumnId column, const std::string& name,
                   const PartitionStarts& starts, const Rows& rows, const Rows& indexes) {
  draft.workspace.begin("writing the feature " + quote(name), 2 * rows.count());
  RowScatter stored(draft.workspace, starts.back(), rows.row_bytes());
  stored.place_all(rows, indexes);
  ArrayWriter out(draft, column, starts, rows.row_bytes());
  stored.drain([&](std::span<const std::byte> bytes) {
    out.append(bytes);
    draft.workspace.advance(bytes.size() / std::max<uint64_t>(rows.row_bytes(), 1));
  });
}

void write_node_feature(FolderDraft& draft, uint32_t type, uint32_t feature, const NodeRows& rows,
                        std::span<const NodeIndex> index_of) {
  write_feature(draft, {ColumnKind::kNodeFeature, type, feature},
                draft.manifest.schema.node_types[type].features[feature].name,
                draft.manifest.node_starts[type], rows.rows,
                map_integers(rows.ranks, [&](NodeRank rank) { return index_of[rank]; }));
}

void write_edge_feature(FolderDraft& draft, uint32_t relation, uint32_t feature, const Rows& rows,
                        const Rows& index_of) {
  const ColumnId column{ColumnKind::kEdgeFeature, relation, feature};
  write_feature(draft, column, draft.manifest.schema.relations[relation].features[feature].name,
                draft.manifest.edge_starts[relation], rows, index_of);
  for (uint32_t part = 0; part < draft.parts.size(); ++part)
    draft.forget(array_names::row_places(part, column));
}

}  // namespace graphfeed
