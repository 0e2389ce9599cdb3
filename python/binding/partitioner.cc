#include "graphfeed/partitioner/partitioner.h"

#include "binding.h"
#include "graphfeed/partitioner/append/append.h"
#include "graphfeed/partitioner/append/prune.h"
#include "graphfeed/partitioner/readers/graph_files.h"
#include "graphfeed/partitioner/shared_meanings.h"
#include "reporting_workspace.h"

namespace graphfeed::python {
namespace {

// The name, the rows, their unit if they are times, and the IDs that they belong to.
using Features = std::vector<
    std::tuple<std::string, InputArray, std::optional<std::string>, std::optional<InputArray>>>;
// The name, count, IDs, features and assignment; and for string IDs, their offsets and bytes.
using NodeType =
    std::tuple<std::string, std::optional<int64_t>, std::optional<InputArray>, Features,
               std::optional<InputArray>, std::optional<std::pair<InputArray, InputArray>>>;
using Relation = std::tuple<RelationTuple, InputArray, InputArray, Features>;
using GivenGraph = std::pair<std::vector<NodeType>, std::vector<Relation>>;
// Arrays, tables, or the path of a GRAPH.yaml or an OGB folder.
using AnyGraph = std::variant<GraphFiles, nb::bytes, GivenGraph>;

std::vector<FeatureInput> to_features(const Features& features) {
  std::vector<FeatureInput> inputs;
  for (const auto& [name, rows, unit, ids] : features) {
    inputs.push_back({name, to_array(rows)});
    inputs.back().time_unit = find_time_unit(unit.value_or(""));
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

// The part of reading a graph that runs without the GIL. `stored` is the graph being appended to,
// or null.
using Reading = std::function<GraphInput(const PartitionBook* stored, Workspace&)>;

Reading reading_of_tables(const AnyGraph& graph, std::optional<bool> undirected) {
  const auto* const path = std::get_if<nb::bytes>(&graph);
  return [undirected, path = path ? to_string(*path) : "", given = std::get_if<GraphFiles>(&graph)](
             const PartitionBook* stored, Workspace& workspace) {
    GraphFiles files = given ? *given : list_described_graph(path, false, workspace);
    for (EdgeFiles& edges : files.relations) {
      if (undirected) edges.undirected = undirected;
    }
    if (stored) read_as_changes(files, *stored);
    return load_graph(files, workspace);
  };
}

Reading reading_of_arrays(const GivenGraph& graph, bool typed, bool undirected) {
  GraphInput input = to_input(graph);
  input.typed = typed;
  for (NodeTypeInput& type : input.node_types) {
    if (!type.strings || type.ids) continue;
    type.ids = counting_from(0, type.strings->offsets.count() - 1);
    type.from_edges = !type.count;
  }
  for (RelationInput& relation : input.relations) relation.undirected = undirected;
  return [input](const PartitionBook*, Workspace& workspace) mutable {
    check_time_scales(input, workspace);
    return input;
  };
}

// Runs `work` with a workspace and without the GIL. Returns its result, the warnings and the notes.
template <typename Work>
auto in_workspace(const std::string& folder, std::optional<uint64_t> memory, Work work) {
  const ReleasedGil released;
  ReportingWorkspace workspace(folder, memory);
  auto result = work(workspace);
  return std::tuple(std::move(result), std::move(workspace.warnings), std::move(workspace.notes));
}

auto partition(const nb::bytes& folder, bool typed, const AnyGraph& graph, int64_t parts,
               const std::optional<std::string>& method, std::optional<bool> undirected,
               bool out_edges, const std::optional<std::string>& train_mask, uint64_t seed,
               const StoredDTypes& store_as, std::optional<uint64_t> memory) {
  const auto* const arrays = std::get_if<GivenGraph>(&graph);
  const Reading read = arrays ? reading_of_arrays(*arrays, typed, undirected.value_or(false))
                              : reading_of_tables(graph, undirected);
  PartitionOptions options{parts, {}, train_mask, seed, store_as, false, out_edges};
  if (method) options.method = parse_partition_method(*method);
  const std::string path = to_string(folder);
  return in_workspace(path, memory, [&](Workspace& workspace) {
    check_request(path, options);
    const PartitionSummary summary =
        partition_graph(path, read(nullptr, workspace), options, workspace);
    const Manifest& manifest = summary.manifest;
    return std::tuple(manifest.graph_id, manifest.node_starts, manifest.edge_starts,
                      summary.cut_edges);
  });
}

auto append(const nb::bytes& folder, const AnyGraph& added, const GivenGraph& replaced,
            const std::vector<std::pair<RelationTuple, InputArray>>& removed,
            std::optional<bool> undirected, const StoredDTypes& store_as,
            std::optional<uint64_t> memory) {
  const auto* const arrays = std::get_if<GivenGraph>(&added);
  const Reading read = arrays ? nullptr : reading_of_tables(added, undirected);
  GraphChanges changes{.added = arrays ? to_input(*arrays) : GraphInput(),
                       .features = to_input(replaced),
                       .store_as = store_as,
                       .undirected = undirected,
                       .from_files = !arrays};
  for (const auto& [relation, ids] : removed)
    changes.removed.push_back({to_relation(relation), to_array(ids)});
  const std::string path = to_string(folder);
  return in_workspace(path, memory, [&](Workspace& workspace) {
    Appender appender(path, workspace);
    if (read) changes.added = read(&appender.book(), workspace);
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
  return std::get<0>(in_workspace(path, std::nullopt, [&](Workspace& workspace) {
    const Pruning pruning = prune_versions(path, keep, workspace);
    return std::tuple(pruning.removed, pruning.in_use, pruning.freed_bytes);
  }));
}

}  // namespace

void bind_partitioner(nb::module_& module) {
  using namespace nb::literals;
  module.def("partition", partition, "folder"_a, "typed"_a, "graph"_a, "parts"_a, "method"_a.none(),
             "undirected"_a.none(), "out_edges"_a, "train_mask"_a.none(), "seed"_a, "store_as"_a,
             "memory"_a.none());
  module.def("append", append, "folder"_a, "added"_a, "replaced"_a, "removed"_a,
             "undirected"_a.none(), "store_as"_a, "memory"_a.none());
  module.def("read_schema",
             [](const nb::bytes& folder) { return read_manifest(to_string(folder)).schema; });
  module.def("versions", versions);
  module.def("prune", prune);
}

}  // namespace graphfeed::python
