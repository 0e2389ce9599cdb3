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
    if (!feature.categories.empty())
      description += std::format(" for {} texts", feature.categories.size());
    descriptions.push_back(description);
  }
  return join(descriptions);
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
