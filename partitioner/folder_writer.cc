#include "graphfeed/partitioner/folder_writer.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "graphfeed/common/radix_sort.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/partitioner/edge_writer.h"
#include "graphfeed/partitioner/feature_writer.h"

namespace graphfeed {
namespace {

// Within a partition, nodes with the most out-edges come first. Batches reach those most often, and
// together they share cache lines and pages. Returns each node's index, by node rank.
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
  ArrayWriter(draft, array_names::node_ids(type), ids.size() * sizeof(UserId))
      .append(std::as_bytes(std::span(ids)));
  with_index_type(draft.manifest.index_bytes, [&]<typename Index>(Index) {
    ArrayWriter(draft, array_names::nodes_by_id(type), ids.size() * sizeof(Index))
        .append_each<Index>(ids.size(), [&](NodeRank rank) { return index_of[rank]; });
  });
  if (!nodes.strings) return;
  const auto& [offsets, bytes, order, is_appended] = *nodes.strings;
  ArrayWriter(draft, array_names::string_offsets(type), offsets.count() * sizeof(uint64_t))
      .append(offsets);
  ArrayWriter(draft, array_names::strings(type), bytes.count()).append(bytes);
  if (order)
    ArrayWriter(draft, array_names::string_order(type), order->count() * sizeof(UserId))
        .append(*order);
}

uint64_t count_nodes_with_edges(const RankedNodes& nodes) {
  uint64_t count = 0;
  for (NodeRank rank = 0; rank < nodes.in_degree.size(); ++rank)
    count += nodes.out_degree[rank] > 0 || nodes.in_degree[rank] > 0;
  return count;
}

// Returns the number of edges cut.
uint64_t write_relations(FolderDraft& draft, RankedGraph& graph,
                         const std::vector<LargeVector<NodeIndex>>& index_of) {
  Manifest& manifest = draft.manifest;
  manifest.edge_starts.resize(graph.edges.size());
  manifest.out_edge_starts.resize(graph.edges.size());
  // A type's in-degrees can be reused only if exactly one relation ends at the type.
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    graph.nodes[type].reversed_in_degree = LargeVector<uint64_t>();
    if (std::ranges::count(graph.schema.relations, type, &RelationSchema::destination_type) != 1)
      graph.nodes[type].in_degree = LargeVector<uint64_t>();
  }
  RelationLister lister(draft);
  uint64_t cut = 0;
  for (uint32_t relation = 0; relation < graph.edges.size(); ++relation) {
    const RankedEdges edges = std::exchange(graph.edges[relation], {});
    for (const Adjacency adjacency : manifest.adjacencies_of(relation)) {
      const uint32_t type = manifest.listed_type(adjacency);
      const LargeVector<uint64_t> degrees =
          adjacency.is_out ? LargeVector<uint64_t>() : std::move(graph.nodes[type].in_degree);
      cut += write_edges(
          draft, lister,
          {adjacency, edges, index_of[type], index_of[manifest.neighbor_type(adjacency)], degrees});
    }
  }
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) lister.write(type);
  return cut;
}

}  // namespace

Manifest draft_manifest(const RankedGraph& graph, const PartitionOptions& options) {
  const bool wide = std::ranges::any_of(graph.schema.node_types, [](const NodeTypeSchema& type) {
    return type.count > std::numeric_limits<uint32_t>::max();
  });
  Manifest manifest{.graph_id = graph.graph_id,
                    .partitioning_id = make_partitioning_id(random_hex(), graph.history.version),
                    .partition_count = static_cast<uint32_t>(options.parts),
                    .index_bytes = wide || options.wide_indexes ? 8U : 4U,
                    .schema = graph.schema,
                    .history = graph.history};
  for (RelationSchema& relation : manifest.schema.relations)
    relation.out_edges |= options.out_edges;
  return manifest;
}

LargeVector<NodeIndex> write_nodes(FolderDraft& draft, RankedNodes& nodes,
                                   LargeVector<Part> part_of) {
  const uint32_t type = draft.manifest.node_starts.size();
  draft.workspace.begin("ordering the " + draft.manifest.schema.node_noun(type) + "s", 0);
  PartitionStarts& starts =
      draft.manifest.node_starts.emplace_back(draft.manifest.partition_count + 1);
  for (const Part part : part_of) ++starts[part + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  LargeVector<NodeIndex> index_of = order_nodes(
      std::exchange(nodes.out_degree, {}), std::exchange(part_of, {}), starts, draft.workspace);
  write_ids(draft, type, nodes, index_of);
  return index_of;
}

PartitionSummary write_folder(RankedGraph& graph, Assignment assignment,
                              const PartitionOptions& options, StagedFolder& folder,
                              Workspace& workspace) {
  FolderDraft draft(folder, workspace, draft_manifest(graph, options),
                    std::vector<Contents>(options.parts));
  PartitionSummary summary;

  std::vector<LargeVector<NodeIndex>> index_of;
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    summary.nodes_with_edges.push_back(count_nodes_with_edges(graph.nodes[type]));
    index_of.push_back(write_nodes(draft, graph.nodes[type], std::move(assignment[type])));
  }
  summary.cut_edges = write_relations(draft, graph, index_of);
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    for (uint32_t feature = 0; const NodeRows& rows : graph.nodes[type].features)
      write_node_feature(draft, type, feature++, rows, index_of[type]);
  }
  draft.manifest.history.partitioned = {graph.schema.node_count(), graph.schema.edge_count(),
                                        summary.cut_edges};
  draft.finish();
  summary.manifest = std::move(draft.manifest);
  return summary;
}

}  // namespace graphfeed
