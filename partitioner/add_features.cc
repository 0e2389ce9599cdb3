#include "graphfeed/partitioner/add_features.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/partitioner/feature_inputs.h"
#include "graphfeed/partitioner/feature_writer.h"
#include "graphfeed/partitioner/narrowing.h"

namespace graphfeed {
namespace {

// Has the stored schema with the new features at the end, and the rows of those alone.
RankedGraph rank_additions(const StoredGraph& stored, const GraphInput& input,
                           Workspace& workspace) {
  RankedGraph graph{stored.manifest().schema};
  Schema& schema = graph.schema;
  graph.nodes.resize(schema.node_types.size());
  graph.edges.resize(schema.relations.size());
  for (const NodeTypeInput& given : input.node_types) {
    const uint32_t type = schema.find_node_type(given.name);
    const std::string noun = schema.node_noun(type);
    const NodeRanks nodes({.ids = stored.ids_by_rank(type, workspace)}, noun, {}, workspace);
    graph.nodes[type].features =
        take_node_features(given, nodes, noun, schema.node_types[type].features, workspace);
  }
  for (const RelationInput& given : input.relations) {
    const uint32_t relation = schema.find_relation(given.name);
    RelationSchema& edges = schema.relations[relation];
    const uint32_t reverse = edges.reverse.value_or(relation);
    const uint64_t rows = edges.reverse == relation ? edges.count / 2 : edges.count;
    graph.edges[relation].features =
        take_edge_features(given, rows, schema.edge_noun(relation), edges.features, workspace);
    graph.edges[reverse].features = graph.edges[relation].features;
    schema.relations[reverse].features = edges.features;
  }
  return graph;
}

}  // namespace

Manifest add_features(const StoredGraph& stored, const GraphInput& input,
                      const StoredDTypes& store_as, Workspace& workspace) {
  StagedFolder staged(stored.folder());
  RankedGraph graph = rank_additions(stored, input, workspace);
  narrow_features(graph, store_as, workspace);
  // The book's names are made of numbers, where a manifest's could lead anywhere.
  const PartitionBook book(stored.folder());
  for (const auto& [name, mapping] : book.files()) staged.keep(name);

  FolderDraft draft{staged, workspace, stored.manifest(), stored.part_files()};
  draft.manifest.schema = graph.schema;
  // Servers that differ in their features must refuse each other too.
  draft.manifest.partitioning_id = random_hex();
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    if (graph.nodes[type].features.empty()) continue;
    write_node_features(draft, type, graph.nodes[type].features,
                        workspace.load<NodeIndex>(stored.node_indexes_by_rank(type, workspace),
                                                  "the nodes' positions"));
  }
  for (uint32_t relation = 0; relation < graph.edges.size(); ++relation) {
    if (graph.edges[relation].features.empty()) continue;
    write_edge_features(draft, relation, graph.edges[relation].features,
                        stored.edge_indexes_by_id(relation, workspace));
  }
  draft.write_manifests();
  staged.commit([&] {
    if (read_manifest(stored.folder()).partitioning_id != stored.manifest().partitioning_id)
      refuse("{} was changed by another command meanwhile; run this one again",
             quote(stored.folder()));
  });
  return draft.manifest;
}

}  // namespace graphfeed
