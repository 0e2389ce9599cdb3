#include "graphfeed/partitioner/dgl/graphbolt_file.h"

#include "graphfeed/partitioner/readers/torch_file.h"

namespace graphfeed::dgl {

LocalGraph read_graphbolt_file(const std::string& path, Workspace& workspace) {
  const TorchFile file(path, workspace);
  const PickleValue& groups = file.root().object_state().at("_c_csc_graph").object_state().item(0);
  const PickleValue& structure = groups.at("independent_tensors");

  LocalGraph graph{
      .node_ids = cast(file.integers(groups.at("node_attributes").at("_ID")), DType::kInt64),
      .sources = cast(file.integers(structure.at("indices")), DType::kInt64)};
  const uint64_t edges = graph.sources.count();
  graph.destinations = expand_offsets(file.integers(structure.at("indptr")), graph.node_ids.count(),
                                      edges, workspace);

  const PickleValue* attributes = groups.find("edge_attributes");
  if (const PickleValue* ids = attributes ? attributes->find("_ID") : nullptr) {
    graph.edge_ids = integer_column(file.integers(*ids), "the edge IDs", edges);
  } else if (const PickleValue* types = structure.find("type_per_edge")) {
    graph.edge_types = integer_column(file.integers(*types), "the edge types", edges);
  }
  return graph;
}

}  // namespace graphfeed::dgl
