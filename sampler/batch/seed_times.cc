#include "graphfeed/sampler/batch/seed_times.h"

#include "graphfeed/sampler/rows/lookups.h"

namespace graphfeed {

std::vector<int64_t> read_times(const Cluster& cluster, const TimeScale& scale, ColumnId column,
                                std::span<const uint64_t> rows) {
  const Schema& schema = cluster.book().schema();
  const bool of_nodes = column.kind == ColumnKind::kNodeFeature;
  const FeatureSchema& feature =
      (of_nodes ? schema.node_types[column.owner].features
                : schema.relations[column.owner].features)[column.feature];
  const Mapping stored = gather_rows(cluster, column, rows);
  std::vector<int64_t> times(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::optional<int64_t> time =
        scale.read(feature, stored.data() + i * size_of(feature.dtype));
    if (!time && of_nodes)
      refuse("time: {} {} has NaN", schema.node_noun(column.owner),
             cluster.book().ids(column.owner).user_ids()[rows[i]]);
    if (!time) {
      refuse("time: {} {} has NaN", schema.edge_noun(column.owner),
             gather_rows(cluster, {ColumnKind::kEdgeId, column.owner}, rows.subspan(i, 1))
                 .values<UserId>()[0]);
    }
    times[i] = *time;
  }
  return times;
}

}  // namespace graphfeed
