#include "graphfeed/partitioner/partitioner.h"

#include "binding.h"

namespace graphfeed::python {
namespace {

using Features = std::vector<std::pair<std::string, InputArray>>;
// The name, count, IDs, features and assignment.
using NodeType = std::tuple<std::string, std::optional<int64_t>, std::optional<InputArray>,
                            Features, std::optional<InputArray>>;
using Relation = std::tuple<RelationTuple, InputArray, InputArray, Features>;

std::optional<Array> to_optional_array(const std::optional<InputArray>& array) {
  return array ? std::optional(to_array(*array)) : std::nullopt;
}

std::vector<FeatureInput> to_features(const Features& features) {
  std::vector<FeatureInput> inputs;
  for (const auto& [name, rows] : features) inputs.push_back({name, to_array(rows)});
  return inputs;
}

auto partition(const nb::bytes& folder, bool typed, const std::vector<NodeType>& node_types,
               const std::vector<Relation>& relations, int64_t parts,
               const std::optional<std::string>& method, bool undirected,
               const std::optional<std::string>& train_mask, uint64_t seed,
               const std::vector<std::pair<std::string, std::string>>& store_as) {
  GraphInput input{typed};
  for (const auto& [name, count, ids, features, assignment] : node_types) {
    input.node_types.push_back({name, count, to_optional_array(ids), to_features(features),
                                to_optional_array(assignment)});
  }
  for (const auto& [name, sources, destinations, features] : relations) {
    input.relations.push_back(
        {to_relation(name), to_array(sources), to_array(destinations), to_features(features)});
  }
  PartitionOptions options{parts,      {},   undirected,
                           train_mask, seed, {store_as.begin(), store_as.end()}};
  if (method) options.method = parse_partition_method(*method);
  const std::string path(folder.c_str(), folder.size());

  const ReleasedGil released;
  const auto [manifest, cut_edges] = partition_graph(path, input, options, check_signals);
  return std::tuple(manifest.graph_id, manifest.node_starts, manifest.edge_starts, cut_edges);
}

}  // namespace

void bind_partitioner(nb::module_& module) {
  using namespace nb::literals;
  module.def("partition", partition, "folder"_a, "typed"_a, "node_types"_a, "relations"_a,
             "parts"_a, "method"_a.none(), "undirected"_a, "train_mask"_a.none(), "seed"_a,
             "store_as"_a);
}

}  // namespace graphfeed::python
