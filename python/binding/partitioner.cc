#include "graphfeed/partitioner/partitioner.h"

#include "binding.h"

namespace graphfeed::python {
namespace {

using Features = std::vector<std::pair<std::string, InputArray>>;
// The name, count, IDs, features and assignment; and for string IDs, their offsets and bytes.
using NodeType =
    std::tuple<std::string, std::optional<int64_t>, std::optional<InputArray>, Features,
               std::optional<InputArray>, std::optional<std::pair<InputArray, InputArray>>>;
using Relation = std::tuple<RelationTuple, InputArray, InputArray, Features>;

std::vector<FeatureInput> to_features(const Features& features) {
  std::vector<FeatureInput> inputs;
  for (const auto& [name, rows] : features) inputs.push_back({name, to_array(rows)});
  return inputs;
}

auto partition(const nb::bytes& folder, bool typed, const std::vector<NodeType>& node_types,
               const std::vector<Relation>& relations, int64_t parts,
               const std::optional<std::string>& method, bool undirected,
               const std::optional<std::string>& train_mask, uint64_t seed,
               const StoredDTypes& store_as, std::optional<uint64_t> memory) {
  GraphInput input{typed};
  for (const auto& [name, count, ids, features, assignment, strings] : node_types) {
    NodeTypeInput& type = input.node_types.emplace_back(name, count);
    type.features = to_features(features);
    if (ids) type.ids = to_array(*ids);
    if (assignment) type.assignment = {.rows = to_array(*assignment)};
    if (strings) type.strings = {to_array(strings->first), to_array(strings->second)};
  }
  for (const auto& [name, sources, destinations, features] : relations) {
    input.relations.push_back({to_relation(name),
                               to_array(sources),
                               to_array(destinations),
                               to_features(features),
                               {},
                               undirected});
  }
  PartitionOptions options{parts, {}, train_mask, seed, store_as};
  if (method) options.method = parse_partition_method(*method);
  const std::string path(folder.c_str(), folder.size());

  const ReleasedGil released;
  // Taking the GIL can mean waiting for another thread, and blocks come far too often for that.
  auto next_check = std::chrono::steady_clock::now();
  const auto check = [&] {
    if (std::chrono::steady_clock::now() < next_check) return;
    check_signals();
    next_check = std::chrono::steady_clock::now() + kInterruptPeriod;
  };
  std::vector<std::string> warnings;
  Workspace workspace(
      path, {.memory = memory, .check = check, .on_warning = [&](const std::string& line) {
               warnings.push_back(line);
             }});
  const PartitionSummary summary = partition_graph(path, input, options, workspace);
  const Manifest& manifest = summary.manifest;
  return std::tuple(manifest.graph_id, manifest.node_starts, manifest.edge_starts,
                    summary.cut_edges, warnings);
}

}  // namespace

void bind_partitioner(nb::module_& module) {
  using namespace nb::literals;
  module.def("partition", partition, "folder"_a, "typed"_a, "node_types"_a, "relations"_a,
             "parts"_a, "method"_a.none(), "undirected"_a, "train_mask"_a.none(), "seed"_a,
             "store_as"_a, "memory"_a.none());
}

}  // namespace graphfeed::python
