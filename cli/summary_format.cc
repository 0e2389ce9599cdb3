#include "graphfeed/cli/summary_format.h"

#include <format>

#include "graphfeed/cli/progress.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

std::string describe(const std::vector<FeatureSchema>& features) {
  std::vector<std::string> descriptions;
  for (const FeatureSchema& feature : features) {
    std::string description = quote(feature.name) + " " + std::string(name_of(feature.dtype));
    for (const int64_t extent : feature.row_shape) description += std::format("[{}]", extent);
    if (feature.quantization) description += std::format(" in {} bits", feature.quantization->bits);
    if (feature.time_unit) description += std::format(" in {}", name_of(*feature.time_unit));
    if (!feature.categories.empty())
      description += std::format(" for {} texts", feature.categories.size());
    descriptions.push_back(description);
  }
  return join(descriptions);
}

void print_changes(const Manifest& before, const Manifest& after) {
  if (after.version() == before.version())
    return print_line(
        std::format("nothing changes, so version {} stays the newest", after.version()));
  print_line(std::format("version {}, graph {}", after.version(), after.graph_id));
  const Schema& schema = after.schema;
  for (uint32_t type = 0; type < schema.node_types.size(); ++type) {
    const uint64_t count = schema.node_types[type].count;
    if (const uint64_t added = count - before.schema.node_types[type].count)
      print_line(std::format("{} {}s: {} new", count, schema.node_noun(type), added));
  }
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    const RelationSchema& now = schema.relations[relation];
    const RelationSchema& then = before.schema.relations[relation];
    std::vector<std::string> changes;
    if (now.id_count() > then.id_count()) {
      changes.push_back(std::format("{} new (IDs {} to {})", now.id_count() - then.id_count(),
                                    then.id_count(), now.id_count() - 1));
    }
    if (now.removed > then.removed)
      changes.push_back(std::format("{} removed", now.removed - then.removed));
    if (!changes.empty())
      print_line(std::format("{} {}s: {}", now.count, schema.edge_noun(relation), join(changes)));
  }
}

void print_summary(const PartitionSummary& summary) {
  const Schema& schema = summary.manifest.schema;
  print_line("graph " + summary.manifest.graph_id);
  for (uint32_t type = 0; type < schema.node_types.size(); ++type) {
    const NodeTypeSchema& nodes = schema.node_types[type];
    const uint64_t linked = summary.nodes_with_edges[type];
    print_line(std::format("{} {}s{}, features: {}", nodes.count, schema.node_noun(type),
                           linked < nodes.count ? std::format(" ({} with edges)", linked) : "",
                           describe(nodes.features)));
  }
  uint64_t total = 0;
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    const RelationSchema& edges = schema.relations[relation];
    total += edges.count;
    print_line(std::format("{} {}s, features: {}", edges.count, schema.edge_noun(relation),
                           describe(edges.features)));
  }
  const double cut_share =
      static_cast<double>(summary.cut_edges) / static_cast<double>(std::max<uint64_t>(total, 1));
  print_line(std::format("{} partitions, {:.1f}% of edges cut", summary.manifest.partition_count,
                         100 * cut_share));
}

}  // namespace graphfeed
