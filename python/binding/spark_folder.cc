// The bindings with which graphfeed.spark assigns nodes to partitions and writes the folder.

#include <fstream>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/distributed/folder_assembly.h"
#include "graphfeed/partitioner/distributed/partition_writer.h"
#include "graphfeed/partitioner/distributed/propagation.h"
#include "graphfeed/partitioner/folder_upload.h"
#include "graphfeed/partitioner/metis_assignment.h"
#include "graphfeed/partitioner/paths.h"
#include "graphfeed/partitioner/readers/edge_tables.h"
#include "reporting_workspace.h"

namespace graphfeed::python {
namespace {

// The name, dtype, shape of a row, unit, categories, and first rows.
using FeatureOutline = std::tuple<std::string, std::string, std::vector<int64_t>,
                                  std::optional<std::string>, std::vector<std::string>, nb::bytes>;
// The name, the count, and whether the IDs are strings and come from the edges.
using TypeOutline = std::tuple<std::string, int64_t, bool, bool, std::vector<FeatureOutline>>;
using RelationOutline = std::tuple<RelationTuple, int64_t, bool, std::vector<FeatureOutline>>;
using ReportTuple = std::tuple<std::vector<uint64_t>, std::vector<uint64_t>, uint64_t>;

// Makes stand-in features for planning, whose rows repeat the real features' first rows.
std::vector<FeatureInput> outlined_features(const std::vector<FeatureOutline>& outlines,
                                            int64_t count) {
  std::vector<FeatureInput> features;
  for (auto [name, dtype, shape, unit, categories, first_rows] : outlines) {
    shape.insert(shape.begin(), count);
    Rows rows(find_dtype(dtype).value(), shape, nullptr);
    rows.reader = [head = to_string(first_rows), size = rows.row_bytes()](uint64_t, uint64_t wanted,
                                                                          std::byte* out) {
      for (uint64_t i = 0; i < wanted * size; ++i)
        out[i] = head.empty() ? std::byte{0} : static_cast<std::byte>(head[i % head.size()]);
    };
    features.push_back({.name = name,
                        .rows = rows,
                        .categories = categories,
                        .time_unit = find_time_unit(unit.value_or(""))});
  }
  return features;
}

distributed::FolderPlan make_plan(bool typed, const std::vector<TypeOutline>& types,
                                  const std::vector<RelationOutline>& relations, int64_t parts,
                                  const StoredDTypes& store_as, bool out_edges,
                                  ReportingWorkspace& workspace) {
  GraphInput outline{typed};
  for (const auto& [name, count, has_strings, from_edges, features] : types) {
    outline.node_types.push_back(
        {.name = name,
         .count = count,
         .features = outlined_features(features, count),
         .strings = has_strings ? std::optional(StringsInput()) : std::nullopt,
         .from_edges = from_edges});
  }
  for (const auto& [name, count, undirected, features] : relations) {
    RelationInput& edges =
        outline.relations.emplace_back(to_relation(name), counting_from(0, count),
                                       counting_from(0, count), outlined_features(features, count));
    edges.undirected = undirected;
  }
  const ReleasedGil released;
  return distributed::plan_folder(std::move(outline),
                                  {.parts = parts, .store_as = store_as, .out_edges = out_edges},
                                  workspace);
}

template <typename T>
LargeVector<T> copy_of(const InputArray& array) {
  const std::span<const T> values = values_of<T>(array);
  return {values.begin(), values.end()};
}

// Lets Python destroy the assembly, and with it the work folder, by calling close().
struct OpenAssembly {
  distributed::FolderAssembly& operator*() const {
    if (!assembly) refuse("the folder is closed");
    return *assembly;
  }

  std::unique_ptr<distributed::FolderAssembly> assembly;
};

nb::bytes add_assembled_nodes(OpenAssembly& open, const InputArray& ids,
                              const std::optional<std::pair<InputArray, InputArray>>& strings,
                              const InputArray& out_degree, const InputArray& part_of) {
  RankedNodes nodes{.ids = to_array(ids), .out_degree = copy_of<uint64_t>(out_degree)};
  if (strings) nodes.strings = {to_array(strings->first), to_array(strings->second)};
  return copy_as_bytes(
      without_gil([&] { return (*open).add_nodes(std::move(nodes), copy_of<Part>(part_of)); }));
}

auto commit_assembly(OpenAssembly& open, const std::vector<nb::bytes>& attempts,
                     const std::vector<ReportTuple>& given) {
  std::vector<std::string> paths(attempts.size());
  std::ranges::transform(attempts, paths.begin(), to_string);
  std::vector<distributed::PartitionReport> reports;
  reports.reserve(given.size());
  for (const auto& [edges, digests, cut] : given) reports.push_back({edges, digests, cut});
  without_gil([&] { (*open).commit(paths, reports); });
  const Manifest& manifest = (*open).manifest();
  return std::pair(manifest.graph_id, manifest.edge_starts);
}

void bind_assembly(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<OpenAssembly>(module, "FolderAssembly")
      .def(
          "__init__",
          [](OpenAssembly* open, const nb::bytes& folder, int64_t parts,
             ReportingWorkspace& workspace) {
            const std::string path = to_string(folder);
            check_request(path, {.parts = parts});
            new (open) OpenAssembly{std::make_unique<distributed::FolderAssembly>(path, workspace)};
          },
          nb::keep_alive<1, 4>())
      .def_prop_ro("work_folder",
                   [](OpenAssembly& open) { return copy_as_bytes((*open).work_folder()); })
      .def_prop_ro("node_starts", [](OpenAssembly& open) { return (*open).manifest().node_starts; })
      .def("begin",
           [](OpenAssembly& open, const distributed::FolderPlan& plan) { (*open).begin(plan); })
      .def("add_nodes", add_assembled_nodes, "ids"_a, "strings"_a.none(), "out_degree"_a,
           "part_of"_a)
      .def(
          "make_way", [](OpenAssembly& open) { (*open).make_way(); }, WithoutGil())
      .def("commit", commit_assembly)
      .def("close", [](OpenAssembly& open) { open.assembly.reset(); });
}

void bind_partition_writer(nb::module_& module) {
  using Writer = distributed::PartitionWriter;
  nb::class_<Writer>(module, "PartitionWriter")
      .def(
          "__init__",
          [](Writer* writer, distributed::FolderPlan plan, const std::string& partitioning_id,
             const std::vector<PartitionStarts>& node_starts, uint32_t part,
             const std::vector<InputArray>& index_of, ReportingWorkspace& workspace) {
            plan.manifest.partitioning_id = partitioning_id;
            plan.manifest.node_starts = node_starts;
            std::vector<std::span<const NodeIndex>> indexes(index_of.size());
            std::ranges::transform(index_of, indexes.begin(), values_of<NodeIndex>);
            new (writer) Writer(std::move(plan), part, indexes, workspace);
          },
          nb::keep_alive<1, 6>(), nb::keep_alive<1, 7>())
      .def("add_node_rows",
           [](Writer& writer, uint32_t type, uint32_t feature, const InputArray& indexes,
              const InputArray& rows) {
             writer.add_node_rows(type, feature, to_array(indexes), to_array(rows));
           })
      .def(
          "add_edges",
          [](Writer& writer, uint32_t relation, bool is_out, const std::vector<InputArray>& given) {
            std::vector<Array> columns(given.size());
            std::ranges::transform(given, columns.begin(), to_array);
            writer.add_edges({relation, is_out}, columns);
          })
      .def("write", [](Writer& writer, const nb::bytes& destination) {
        const auto [edges, digests, cut] =
            without_gil([&, path = to_string(destination)] { return writer.write(path); });
        return ReportTuple(edges, digests, cut);
      });
}

// `poll` and `sample` implement the functions of those names in RemoteLinks. They take labels as
// bytes, and return iterables of bytes.
nb::bytes propagate(const InputArray& loads, uint64_t pair_count, uint64_t most_pairs,
                    const nb::callable& poll, const nb::callable& sample, uint32_t parts,
                    uint64_t seed, ReportingWorkspace& workspace) {
  const auto each_of = []<typename T>(const nb::callable& ask,
                                      std::span<const distributed::Node> labels, uint64_t number,
                                      const std::function<void(std::span<const T>)>& take) {
    std::vector<std::vector<T>> pieces;
    {
      const RegainedGil regained;
      for (const nb::handle piece : ask(copy_as_bytes(labels), number)) {
        const auto bytes = nb::cast<nb::bytes>(piece);
        const std::span values(static_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
        pieces.emplace_back(values.begin(), values.end());
      }
    }
    for (const std::vector<T>& piece : pieces) take(piece);
  };
  const distributed::RemoteLinks links{
      pair_count, most_pairs,
      [&](auto labels, uint64_t turn, const auto& take) { each_of(poll, labels, turn, take); },
      [&](auto labels, uint64_t count) {
        std::vector<FlatGraph::Pair> pairs;
        const std::function take = [&](std::span<const FlatGraph::Pair> piece) {
          pairs.insert(pairs.end(), piece.begin(), piece.end());
        };
        each_of(sample, labels, count, take);
        return pairs;
      }};
  return copy_as_bytes(without_gil([&] {
    return distributed::propagate_labels(copy_of<Load>(loads), links, parts, seed, workspace);
  }));
}

void download(const std::string& url, const std::string& path) {
  const std::shared_ptr<const DiskFile> object = open_input(url);
  std::ofstream out(path, std::ios::binary);
  for (uint64_t offset = 0; offset < object->size(); offset += 16 * kMiB)
    out << object->read_text(offset, 16 * kMiB);
  if (!out.flush()) fail_errno("cannot write {}", quote(path));
}

}  // namespace

void bind_spark_folder(nb::module_& module) {
  using Plan = distributed::FolderPlan;
  nb::class_<Plan>(module, "FolderPlan")
      .def_prop_ro("partitioning_id",
                   [](const Plan& plan) { return plan.manifest.partitioning_id; })
      .def_prop_ro("type_names",
                   [](const Plan& plan) {
                     std::vector<std::string> names;
                     names.reserve(plan.given.node_types.size());
                     for (const NodeTypeSchema& type : plan.given.node_types)
                       names.push_back(type.name);
                     return names;
                   })
      .def_prop_ro("reverses",
                   [](const Plan& plan) {
                     std::vector<std::optional<uint32_t>> reverses;
                     reverses.reserve(plan.given.relations.size());
                     for (const RelationSchema& relation : plan.given.relations)
                       reverses.push_back(relation.reverse);
                     return reverses;
                   })
      .def("assign_at_random", [](const Plan& plan, uint64_t seed, ReportingWorkspace& workspace) {
        std::vector<nb::bytes> by_type;
        for (const auto& part_of :
             random_assignment(plan.given, plan.manifest.partition_count, seed, workspace))
          by_type.push_back(copy_as_bytes(part_of));
        return by_type;
      });
  module.def("says_undirected", [](const std::map<std::string, std::vector<std::string>>& by_name,
                                   const std::string& label) {
    std::vector<FeatureInput> features;
    features.reserve(by_name.size());
    for (const auto& [name, texts] : by_name)
      features.push_back({.name = name, .categories = texts});
    return says_undirected(features, label);
  });
  module.def("plan_folder", make_plan);
  bind_assembly(module);
  bind_partition_writer(module);
  module.def("propagate_labels", propagate);
  module.def("cast_votes",
             [](distributed::Node first, const InputArray& offsets, const InputArray& neighbors,
                const InputArray& label_of, uint64_t turn, ReportingWorkspace& workspace) {
               return copy_as_bytes(distributed::cast_votes(
                   {first, values_of<uint32_t>(offsets), values_of<distributed::Node>(neighbors)},
                   values_of<distributed::Node>(label_of), turn, workspace));
             });
  module.def("upload_file",
             [](const nb::bytes& path, const nb::bytes& url, ReportingWorkspace& workspace) {
               without_gil([&, from = to_string(path), to = to_string(url)] {
                 upload_file(from, to, workspace);
               });
             });
  module.def("is_url", [](const nb::bytes& path) { return is_url(to_string(path)); });
  module.attr("FEWEST_NODES_TO_CUT") = kFewestNodesForMetis;
  module.def("download_file", [](const nb::bytes& url, const nb::bytes& path) {
    without_gil([from = to_string(url), to = to_string(path)] { download(from, to); });
  });
}

}  // namespace graphfeed::python
