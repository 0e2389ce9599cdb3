#include "graphfeed/partitioner/partitioner.h"

#include "binding.h"
#include "graphfeed/partitioner/append/append.h"
#include "graphfeed/partitioner/append/prune.h"

namespace graphfeed::python {
namespace {

// The name, the rows, and the IDs that those belong to.
using Features = std::vector<std::tuple<std::string, InputArray, std::optional<InputArray>>>;
// The name, count, IDs, features and assignment; and for string IDs, their offsets and bytes.
using NodeType =
    std::tuple<std::string, std::optional<int64_t>, std::optional<InputArray>, Features,
               std::optional<InputArray>, std::optional<std::pair<InputArray, InputArray>>>;
using Relation = std::tuple<RelationTuple, InputArray, InputArray, Features>;
using GivenGraph = std::pair<std::vector<NodeType>, std::vector<Relation>>;

std::vector<FeatureInput> to_features(const Features& features) {
  std::vector<FeatureInput> inputs;
  for (const auto& [name, rows, ids] : features) {
    inputs.push_back({name, to_array(rows)});
    if (ids) inputs.back().ids = to_array(*ids);
  }
  return inputs;
}

GraphInput to_input(const GivenGraph& graph) {
  GraphInput input;
  for (const auto& [name, count, ids, features, assignment, strings] : graph.first) {
    NodeTypeInput& type = input.node_types.emplace_back(name, count);
    type.features = to_features(features);
    if (ids) type.ids = to_array(*ids);
    if (assignment) type.assignment = {.rows = to_array(*assignment)};
    if (strings) type.strings = {to_array(strings->first), to_array(strings->second)};
  }
  for (const auto& [name, sources, destinations, features] : graph.second) {
    input.relations.push_back(
        {to_relation(name), to_array(sources), to_array(destinations), to_features(features)});
  }
  return input;
}

// Runs `work` with a workspace and without the GIL. Returns its result and the warnings.
template <typename Work>
auto in_workspace(const std::string& folder, std::optional<uint64_t> memory, Work work) {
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
      folder, {.memory = memory, .check = check, .on_warning = [&](const std::string& line) {
                 warnings.push_back(line);
               }});
  auto result = work(workspace);
  return std::pair(std::move(result), std::move(warnings));
}

auto partition(const nb::bytes& folder, bool typed, const GivenGraph& graph, int64_t parts,
               const std::optional<std::string>& method, bool undirected, bool out_edges,
               const std::optional<std::string>& train_mask, uint64_t seed,
               const StoredDTypes& store_as, std::optional<uint64_t> memory) {
  GraphInput input = to_input(graph);
  input.typed = typed;
  for (NodeTypeInput& type : input.node_types) {
    if (!type.strings || type.ids) continue;
    type.ids = counting_from(0, type.strings->offsets.count() - 1);
    type.from_edges = !type.count;
  }
  for (RelationInput& relation : input.relations) relation.undirected = undirected;
  PartitionOptions options{parts, {}, train_mask, seed, store_as, false, out_edges};
  if (method) options.method = parse_partition_method(*method);
  const std::string path = to_string(folder);
  return in_workspace(path, memory, [&](Workspace& workspace) {
    const PartitionSummary summary = partition_graph(path, input, options, workspace);
    const Manifest& manifest = summary.manifest;
    return std::tuple(manifest.graph_id, manifest.node_starts, manifest.edge_starts,
                      summary.cut_edges);
  });
}

auto append(const nb::bytes& folder, const GivenGraph& added, const GivenGraph& replaced,
            const std::vector<std::pair<RelationTuple, InputArray>>& removed,
            std::optional<bool> undirected, const StoredDTypes& store_as,
            std::optional<uint64_t> memory) {
  GraphChanges changes{.added = to_input(added),
                       .features = to_input(replaced),
                       .store_as = store_as,
                       .undirected = undirected};
  for (const auto& [relation, ids] : removed)
    changes.removed.push_back({to_relation(relation), to_array(ids)});
  const std::string path = to_string(folder);
  return in_workspace(path, memory, [&](Workspace& workspace) {
    Appender appender(path, workspace);
    const Manifest after = appender.apply(changes);
    return std::tuple(after.version(), after.graph_id, appender.manifest().schema, after.schema);
  });
}

auto versions(const nb::bytes& folder) {
  std::vector<
      std::tuple<uint64_t, std::string, uint64_t, uint64_t, int64_t, uint64_t, uint64_t, bool>>
      listed;
  for (const VersionInfo& info :
       without_gil([path = to_string(folder)] { return describe_versions(path); })) {
    listed.emplace_back(info.version, info.graph_id, info.nodes, info.edges,
                        info.written.time_since_epoch().count(), info.bytes, info.own_bytes,
                        info.in_use);
  }
  return listed;
}

auto prune(const nb::bytes& folder, int64_t keep) {
  const std::string path = to_string(folder);
  return in_workspace(path, std::nullopt,
                      [&](Workspace& workspace) {
                        const Pruning pruning = prune_versions(path, keep, workspace);
                        return std::tuple(pruning.removed, pruning.in_use, pruning.freed_bytes);
                      })
      .first;
}

}  // namespace

void bind_partitioner(nb::module_& module) {
  using namespace nb::literals;
  module.def("partition", partition, "folder"_a, "typed"_a, "graph"_a, "parts"_a, "method"_a.none(),
             "undirected"_a, "out_edges"_a, "train_mask"_a.none(), "seed"_a, "store_as"_a,
             "memory"_a.none());
  module.def("append", append, "folder"_a, "added"_a, "replaced"_a, "removed"_a,
             "undirected"_a.none(), "store_as"_a, "memory"_a.none());
  module.def("read_schema",
             [](const nb::bytes& folder) { return read_manifest(to_string(folder)).schema; });
  module.def("versions", versions);
  module.def("prune", prune);
}

}  // namespace graphfeed::python
