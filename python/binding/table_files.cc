#include "binding.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/array_table.h"
#include "graphfeed/partitioner/readers/arrow_readers.h"
#include "graphfeed/partitioner/readers/graph_files.h"

namespace graphfeed::python {
namespace {

using Named = std::vector<std::pair<std::string, TableFiles>>;
using MaybeText = std::optional<std::string>;

TableFiles of_paths(const std::vector<nb::bytes>& paths) {
  TableFiles table;
  for (const nb::bytes& path : paths) table.paths.push_back(to_string(path));
  return table;
}

// The capsule releases the stream, unless the reader has taken it over.
TableFiles of_stream(nb::handle capsule, const std::string& label) {
  auto* stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (!stream) throw nb::python_error();
  return {.open = [stream, label](Purpose, Workspace& workspace) {
    return arrow_readers().open_stream(*stream, label, workspace);
  }};
}

TableFiles of_array(const InputArray& array, const MaybeText& unit, const std::string& label) {
  return {.open = [rows = Rows(to_array(array)), unit = find_time_unit(unit.value_or("")), label](
                      Purpose, Workspace&) { return table_of_array(rows, unit, label); }};
}

std::vector<NamedFiles> to_named(const Named& given) {
  std::vector<NamedFiles> named;
  for (const auto& [name, files] : given) named.push_back({name, files});
  return named;
}

void add_nodes(GraphFiles& graph, const std::string& name, std::optional<int64_t> count,
               const MaybeText& id_kind, const std::optional<TableFiles>& table,
               const Named& features, const std::optional<TableFiles>& assignment) {
  graph.node_types.push_back(
      {.name = name,
       .count = count,
       .id_kind = id_kind ? std::optional(parse_id_kind(*id_kind)) : std::nullopt,
       .table = table,
       .features = to_named(features),
       .assignment = assignment});
}

// `tables` is either one table with both ends of the edges, or a table for each end.
void add_edges(GraphFiles& graph, const RelationTuple& name, const std::vector<TableFiles>& tables,
               const std::tuple<MaybeText, MaybeText, MaybeText>& columns, const Named& features) {
  const auto& [source, destination, relation] = columns;
  EdgeFiles& edges =
      graph.relations.emplace_back(EdgeFiles{.name = to_relation(name),
                                             .columns = {source, destination, relation},
                                             .features = to_named(features)});
  (tables.size() == 1 ? edges.table : edges.sources) = tables.at(0);
  if (tables.size() > 1) edges.destinations = tables[1];
}

}  // namespace

// Tables borrow their capsules and arrays, which the caller keeps until the graph has been read.
void bind_table_files(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<TableFiles>(module, "TableFiles")
      .def_static("of_paths", of_paths)
      .def_static("of_stream", of_stream)
      .def_static("of_array", of_array, "array"_a, "unit"_a.none(), "label"_a)
      .def("set",
           [](TableFiles& table, const std::string& option, const std::string& value) {
             if (!table.options.set(option, value)) refuse("there is no option {}", quote(option));
           })
      .def("set_for_column",
           [](TableFiles& table, const std::string& option, const std::string& column,
              const std::string& value) { table.options.of_columns.set(option, column, value); })
      .def("name_columns",
           [](TableFiles& table, const std::vector<std::string>& names) {
             table.options.columns = names;
           })
      .def("choose_features",
           [](TableFiles& table,
              const std::vector<std::pair<std::string, std::vector<std::string>>>& chosen) {
             table.options.features.emplace();
             for (const auto& [name, columns] : chosen)
               table.options.features->push_back({name, columns});
           });
  nb::class_<GraphFiles>(module, "GraphFiles")
      .def("__init__", [](GraphFiles* graph, bool typed) { new (graph) GraphFiles{typed}; })
      .def("add_nodes", add_nodes, "name"_a, "count"_a.none(), "ids"_a.none(), "table"_a.none(),
           "features"_a, "assignment"_a.none())
      .def("add_edges", add_edges);
  module.def("describes_graph",
             [](const nb::bytes& path) { return describes_graph(to_string(path)); });
}

}  // namespace graphfeed::python
