#include "graphfeed/partitioner/dgl/dgl_input.h"

#include <algorithm>
#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/dgl/graph_file.h"
#include "graphfeed/partitioner/dgl/graphbolt_file.h"
#include "graphfeed/partitioner/dgl/inner_edges.h"
#include "graphfeed/partitioner/dgl/original_ids.h"
#include "graphfeed/partitioner/dgl/raw_ids.h"
#include "graphfeed/partitioner/dgl/reverses.h"

namespace graphfeed::dgl {
namespace {

// Prefers graph.dgl, which always has the edges' IDs and needs no unpacking.
bool reads_graphbolt(const StructureFiles& files) {
  std::error_code unreadable;
  return files.graphbolt && !(files.graph && std::filesystem::exists(*files.graph, unreadable));
}

void refuse_edge_features(const PartConfig& config, const FeaturesByType& features) {
  for (uint32_t relation = 0; relation < features.size(); ++relation) {
    if (features[relation].empty()) continue;
    refuse(
        "it has no edge IDs, so its edges cannot be tied to the feature {} of {}; restore "
        "graph.dgl and list it as part_graph, or have DGL write it again with store_eids=True",
        quote(features[relation].begin()->first), quote(config.edges.names()[relation]));
  }
}

// Returns whether all the edges had IDs.
bool read_edges(const PartConfig& config, const FeaturesByType& features, InnerEdges& edges,
                Workspace& workspace) {
  bool have_ids = true;
  for (uint32_t part = 0; part < config.parts(); ++part) {
    const StructureFiles& files = config.structure[part];
    const bool graphbolt = reads_graphbolt(files);
    const std::string& path = graphbolt ? *files.graphbolt : *files.graph;
    const auto file = open_input(path);
    within(quote(path), [&] {
      const LocalGraph graph =
          graphbolt ? read_graphbolt_file(path, workspace)
                    : read_graph_file(file, config.edges.homogeneous(part), workspace);
      if (!graph.edge_ids) refuse_edge_features(config, features);
      have_ids = have_ids && graph.edge_ids;
      edges.add(part, graph);
    });
  }
  return have_ids;
}

FeatureInput assignment_of(const PartConfig& config, uint32_t type) {
  std::vector<Rows> runs;
  for (uint32_t part = 0; part < config.parts(); ++part) {
    const std::vector shape{static_cast<int64_t>(config.nodes.per_type(part, type).size())};
    runs.emplace_back(DType::kInt64, shape, [part](uint64_t, uint64_t count, std::byte* out) {
      std::fill_n(reinterpret_cast<int64_t*>(out), count, part);
    });
  }
  return {.rows = concatenate(std::move(runs))};
}

std::vector<FeatureInput> as_inputs(const Table& features) {
  std::vector<FeatureInput> inputs;
  for (const auto& [name, rows] : features) inputs.push_back({name, rows});
  return inputs;
}

}  // namespace

GraphInput read_graph(const PartConfig& config, Workspace& workspace) {
  GraphInput input{config.typed()};
  const auto from_graphbolt = std::ranges::count_if(config.structure, reads_graphbolt);
  workspace.note(std::format(
      "DGL graph: {}, {} nodes, {} edges, {} partitions{}", input.typed ? "typed" : "untyped",
      config.nodes.total(), config.edges.total(), config.parts(),
      from_graphbolt > 0 ? std::format(" ({} read from GraphBolt's files)", from_graphbolt) : ""));

  // These are quick, so their errors show before the slow reading of edges.
  FeaturesByType node_features = read_features(config.node_files.features, config.nodes);
  FeaturesByType edge_features = read_features(config.edge_files.features, config.edges);
  const std::map<uint32_t, Rows> original_ids =
      add_original_ids(config.node_files, config.nodes, "node", node_features, workspace);

  InnerEdges edges(config, workspace);
  if (read_edges(config, edge_features, edges, workspace)) {
    add_original_ids(config.edge_files, config.edges, "edge", edge_features, workspace);
  } else {
    workspace.note("GraphBolt's files have no edge IDs, so the edges are numbered afresh");
  }

  for (uint32_t type = 0; type < config.nodes.types(); ++type) {
    input.node_types.push_back({.name = input.typed ? config.nodes.names()[type] : kUntypedNode,
                                .count = config.nodes.count(type),
                                .features = as_inputs(node_features[type]),
                                .assignment = assignment_of(config, type)});
    add_raw_ids(config, type,
                original_ids.contains(type) ? std::optional(original_ids.at(type)) : std::nullopt,
                input.node_types.back(), workspace);
  }
  for (uint32_t relation = 0; relation < config.edges.types(); ++relation) {
    input.relations.push_back({input.typed
                                   ? config.relation_name(relation)
                                   : RelationName(kUntypedNode, kUntypedRelation, kUntypedNode),
                               edges.sources(relation), edges.destinations(relation),
                               as_inputs(edge_features[relation])});
  }
  find_reverses(input.relations, workspace);
  return input;
}

PartitionSummary import_graph(const PartConfig& config, const std::string& folder,
                              const StoredDTypes& store_as, Workspace& workspace) {
  const PartitionOptions options{.parts = config.parts(), .store_as = store_as};
  check_request(folder, options);
  return partition_graph(folder, read_graph(config, workspace), options, workspace);
}

}  // namespace graphfeed::dgl
