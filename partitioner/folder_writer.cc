#include "graphfeed/partitioner/folder_writer.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "graphfeed/common/radix_sort.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/file_names.h"
#include "graphfeed/partitioner/edge_writer.h"
#include "graphfeed/partitioner/feature_writer.h"

namespace graphfeed {
namespace {

// Within a partition, nodes with the most out-edges come first. They are the ones that batches
// keep meeting, and together they share cache lines and pages. Returns the indexes, by rank.
LargeVector<NodeIndex> order_nodes(const LargeVector<uint64_t>& out_degree,
                                   const LargeVector<Part>& part_of, PartitionStarts next,
                                   const Workspace& workspace) {
  auto one = workspace.allocate<NodeRank>(part_of.size(), "the nodes' order");
  auto other = workspace.allocate<NodeRank>(part_of.size(), "the nodes' order");
  std::iota(one.begin(), one.end(), 0);
  std::span<NodeRank> by_degree(one);
  std::span<NodeIndex> index_of(other);
  const uint64_t highest = out_degree.empty() ? 0 : std::ranges::max(out_degree);
  radix_sort(by_degree, index_of, highest,
             [&](NodeRank rank) { return highest - out_degree[rank]; });
  for (const NodeRank rank : by_degree) index_of[rank] = next[part_of[rank]]++;
  return std::move(index_of.data() == one.data() ? one : other);
}

void write_ids(FolderDraft& draft, uint32_t type, const RankedNodes& nodes,
               std::span<const NodeIndex> index_of) {
  auto ids = draft.workspace.allocate<UserId>(index_of.size(), "the node IDs");
  for_each_block(nodes.ids, [&](NodeRank rank, const Array& block) {
    for (const UserId id : block.values<UserId>()) ids[index_of[rank++]] = id;
  });
  ArrayWriter(draft, file_names::node_ids(type), ids.size() * sizeof(UserId))
      .append(std::as_bytes(std::span(ids)));
  with_index_type(draft.manifest.index_bytes, [&]<typename Index>(Index) {
    ArrayWriter(draft, file_names::nodes_by_id(type), ids.size() * sizeof(Index))
        .append_each<Index>(ids.size(), [&](NodeRank rank) { return index_of[rank]; });
  });
  if (!nodes.strings) return;
  const auto& [offsets, bytes, order] = *nodes.strings;
  ArrayWriter(draft, file_names::string_offsets(type), offsets.count() * sizeof(uint64_t))
      .append(offsets);
  ArrayWriter(draft, file_names::strings(type), bytes.count()).append(bytes);
  if (order)
    ArrayWriter(draft, file_names::string_order(type), order->count() * sizeof(UserId))
        .append(*order);
}

uint64_t count_nodes_with_edges(const RankedGraph& graph, uint32_t type) {
  uint64_t count = 0;
  for (NodeRank rank = 0; rank < graph.schema.node_types[type].count; ++rank) {
    bool has_edge = graph.nodes[type].out_degree[rank] > 0;
    for (size_t i = 0; !has_edge && i < graph.edges.size(); ++i)
      has_edge =
          graph.schema.relations[i].destination_type == type && graph.edges[i].in_degree[rank] > 0;
    count += has_edge;
  }
  return count;
}

}  // namespace

PartitionSummary write_folder(RankedGraph& graph, Assignment assignment,
                              const PartitionOptions& options, StagedFolder& folder,
                              Workspace& workspace) {
  const auto parts = static_cast<uint32_t>(options.parts);
  const bool wide = std::ranges::any_of(graph.schema.node_types, [](const NodeTypeSchema& type) {
    return type.count > std::numeric_limits<uint32_t>::max();
  });
  FolderDraft draft{
      folder,
      workspace,
      {graph.graph_id, random_hex(), parts, wide || options.wide_indexes ? 8U : 4U, graph.schema},
      std::vector<FileRecords>(parts)};
  PartitionSummary summary;

  std::vector<LargeVector<NodeIndex>> index_of;
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    workspace.begin("ordering the " + graph.schema.node_noun(type) + "s", 0);
    summary.nodes_with_edges.push_back(count_nodes_with_edges(graph, type));
    PartitionStarts& starts = draft.manifest.node_starts.emplace_back(parts + 1);
    for (const Part part : assignment[type]) ++starts[part + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    RankedNodes& nodes = graph.nodes[type];
    index_of.push_back(order_nodes(std::exchange(nodes.out_degree, {}),
                                   std::exchange(assignment[type], {}), starts, workspace));
    write_ids(draft, type, nodes, index_of[type]);
  }
  for (uint32_t relation = 0; relation < graph.edges.size(); ++relation) {
    const RelationSchema& schema = graph.schema.relations[relation];
    summary.cut_edges +=
        write_edges(draft, relation, std::exchange(graph.edges[relation], {}),
                    index_of[schema.source_type], index_of[schema.destination_type]);
  }
  for (uint32_t type = 0; type < graph.nodes.size(); ++type)
    write_node_features(draft, type, graph.nodes[type].features, index_of[type]);
  draft.write_manifests();
  summary.manifest = std::move(draft.manifest);
  return summary;
}

}  // namespace graphfeed
