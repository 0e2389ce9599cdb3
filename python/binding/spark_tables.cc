// The bindings with which graphfeed.spark reads input tables. A share is the part of a table that
// one task reads.

#include <ranges>

#include "graphfeed/common/os/allocator.h"
#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partitioner/readers/table_share.h"
#include "reporting_workspace.h"

namespace graphfeed::python {
namespace {

using ListedFile = std::pair<nb::bytes, FolderKeys>;
// The dtype, the shape of a row, the unit, and then Cells' flags.
using CellForm = std::tuple<std::string, std::vector<int64_t>, std::optional<std::string>, bool,
                            bool, bool, bool, bool, bool>;
// A sample of a column: its form, one row, where that row came from, and the error to give if an
// integer is missing.
using Specimen = std::tuple<CellForm, nb::bytes, std::string, std::string>;

std::optional<std::string> unit_name(std::optional<TimeUnit> unit) {
  return unit ? std::optional<std::string>(name_of(*unit)) : std::nullopt;
}

Specimen to_specimen(const Cells& cells) {
  const bool lacks_integer = cells.missing_integer != nullptr;
  return {CellForm(name_of(cells.rows.dtype), cells.rows.row_shape(), unit_name(cells.unit),
                   cells.from_text, cells.fits_float32, cells.fits_float64, cells.is_blank,
                   cells.is_filled, lacks_integer),
          read_as_bytes(cells.rows), cells.rows.where(0),
          lacks_integer ? cells.missing_integer().what() : ""};
}

Cells from_specimen(const Specimen& specimen) {
  const auto& [form, row, place, complaint] = specimen;
  auto [dtype, shape, unit, from_text, fits32, fits64, is_blank, is_filled, lacks_integer] = form;
  shape.insert(shape.begin(), 1);
  Cells cells{.rows = make_array(find_dtype(dtype).value(),
                                 std::vector(row.c_str(), row.c_str() + row.size()), shape),
              .unit = find_time_unit(unit.value_or("")),
              .from_text = from_text,
              .fits_float32 = fits32,
              .fits_float64 = fits64,
              .is_blank = is_blank,
              .is_filled = is_filled};
  cells.rows.locator = [place](uint64_t) { return place; };
  if (lacks_integer)
    cells.missing_integer = [complaint] { return Error(ErrorCode::kInvalidArgument, complaint); };
  return cells;
}

// The node types, the relations and the tables.
auto outline_of(GraphFiles& graph) {
  list_mentioned_types(graph);
  std::vector<std::tuple<std::string, std::optional<int64_t>, int64_t, bool>> types;
  types.reserve(graph.node_types.size());
  for (const NodeFiles& nodes : graph.node_types) {
    types.emplace_back(nodes.name, nodes.count, nodes.first_id.value_or(0),
                       nodes.id_kind == IdKind::kString);
  }
  std::vector<std::tuple<RelationTuple, std::optional<bool>, std::optional<uint64_t>>> relations;
  for (const EdgeFiles& edges : graph.relations) {
    const auto& [source, name, destination] = edges.name;
    relations.emplace_back(RelationTuple(source, name, destination), edges.undirected, edges.count);
  }
  return std::tuple(graph.typed, types, relations, list_tables(graph));
}

std::vector<ListedFile> files_of(const GraphTable& table, ReportingWorkspace& workspace) {
  std::vector<ListedFile> listed;
  const auto list = [&] {
    return list_table_files(table.files.paths, table.files.base, false, workspace);
  };
  for (const auto& [path, keys] : without_gil(list)) listed.emplace_back(copy_as_bytes(path), keys);
  return listed;
}

// `files` starts with the table's first file, as a model for the rest, or with None in the first
// share.
void open_share(TableShare* share, const GraphFiles& graph, GraphTable table,
                const std::vector<std::optional<ListedFile>>& files,
                const std::optional<TableFiles>& stream,
                const std::map<std::string, std::string>& signs,
                const std::map<std::string, bool>& key_columns,
                const std::map<size_t, std::vector<Specimen>>& specimens,
                ReportingWorkspace& workspace) {
  if (stream) table.files.open = stream->open;
  for (const auto& file : files) {
    const auto own =
        file ? std::optional(TableFile{to_string(file->first), file->second}) : std::nullopt;
    if (table.files.share) {
      table.files.share->push_back(own.value());
    } else {
      table.files.model = own;
      table.files.share.emplace();
    }
  }
  SharedFindings known{signs, key_columns};
  for (const auto& [feature, forms] : specimens)
    std::ranges::transform(forms, std::back_inserter(known.specimens[feature]), from_specimen);
  without_gil([&] { new (share) TableShare(graph, table, std::move(known), workspace); });
}

// The ID columns, followed by the features.
std::vector<Rows> columns_of(const TableShare& share) {
  std::vector<Rows> columns = share.contents.ids;
  for (const FeatureInput& feature : share.contents.features) columns.push_back(feature.rows);
  return columns;
}

// Returns a checksum of all that was read.
std::string read_share(TableShare& share) {
  share.read();
  std::vector<Rows> all = columns_of(share);
  for (const auto& strings : share.strings) {
    if (strings) all.insert(all.end(), {strings->offsets, strings->bytes});
  }
  Checksum checksum;
  for (const FeatureInput& feature : share.contents.features) {
    for (const std::string& text : feature.categories)
      checksum.add(std::as_bytes(std::span(text.c_str(), text.size() + 1)));
  }
  for (const Rows& rows : all)
    for_each_block(rows, [&](uint64_t, const Array& block) { checksum.add(block.bytes()); });
  return checksum.to_hex();
}

auto features_of(const TableShare& share) {
  std::vector<std::tuple<std::string, std::string, std::vector<int64_t>, std::optional<std::string>,
                         uint64_t, std::vector<std::string>, bool>>
      features;
  for (const FeatureInput& feature : share.contents.features) {
    const Rows& rows = feature.rows;
    features.emplace_back(feature.name, name_of(rows.dtype), rows.row_shape(),
                          unit_name(feature.time_unit), rows.row_bytes(), feature.categories,
                          feature.is_blank);
  }
  return features;
}

// Arrow's layout of large strings.
struct PackedStrings {
  PackedStrings(const InputArray& own_offsets, const InputArray& own_bytes)
      : offsets(values_of<uint64_t>(own_offsets)), bytes(values_of<char>(own_bytes)) {}

  size_t size() const { return offsets.size() - 1; }
  std::string_view operator[](size_t i) const {
    return {bytes.data() + offsets[i], offsets[i + 1] - offsets[i]};
  }

  std::span<const uint64_t> offsets;
  std::span<const char> bytes;
};

// The position of each wanted string among the sorted ones, or -1.
nb::bytes find_strings(const InputArray& offsets, const InputArray& bytes,
                       const InputArray& wanted_offsets, const InputArray& wanted_bytes) {
  const PackedStrings sorted(offsets, bytes);
  const PackedStrings wanted(wanted_offsets, wanted_bytes);
  const auto positions = std::views::iota(uint64_t{0}, uint64_t{sorted.size()});
  std::vector<int64_t> found(wanted.size());
  for (size_t i = 0; i < found.size(); ++i) {
    const uint64_t at =
        *std::ranges::lower_bound(positions, wanted[i], {}, [&](size_t j) { return sorted[j]; });
    found[i] = at < sorted.size() && sorted[at] == wanted[i] ? static_cast<int64_t>(at) : -1;
  }
  return copy_as_bytes(found);
}

nb::bytes hash_strings(const InputArray& offsets, const InputArray& bytes) {
  const PackedStrings strings(offsets, bytes);
  std::vector<uint64_t> hashes(strings.size());
  for (size_t i = 0; i < hashes.size(); ++i) hashes[i] = std::hash<std::string_view>()(strings[i]);
  return copy_as_bytes(hashes);
}

void bind_graph_tables(nb::module_& module) {
  nb::enum_<TableRole>(module, "TableRole")
      .value("NODES", TableRole::kNodes)
      .value("NODE_FEATURE", TableRole::kNodeFeature)
      .value("ASSIGNMENT", TableRole::kAssignment)
      .value("NODE_SPLIT", TableRole::kNodeSplit)
      .value("EDGES", TableRole::kEdges)
      .value("SOURCES", TableRole::kSources)
      .value("DESTINATIONS", TableRole::kDestinations)
      .value("EDGE_FEATURE", TableRole::kEdgeFeature)
      .value("EDGE_SPLIT", TableRole::kEdgeSplit);
  nb::class_<GraphTable>(module, "GraphTable")
      .def_ro("role", &GraphTable::role)
      .def_ro("owner", &GraphTable::owner)
      .def_ro("name", &GraphTable::name)
      .def_ro("id_types", &GraphTable::id_types)
      .def_prop_ro(
          "first_path",
          [](const GraphTable& table) {
            return copy_as_bytes(table.files.open ? std::string() : table.files.paths.at(0));
          })
      .def_prop_ro("drops",
                   [](const GraphTable& table) {
                     const ReadingOptions& options = table.files.options;
                     return std::pair(options.drops_dangling, options.drops_repeated);
                   })
      .def("list_files", files_of);
  module.def("outline_of", outline_of);
  module.def("list_described_graph",
             [](const nb::bytes& path, bool any_path, ReportingWorkspace& workspace) {
               return without_gil([&, own = to_string(path)] {
                 return list_described_graph(own, any_path, workspace);
               });
             });
}

}  // namespace

void bind_spark_tables(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<ReportingWorkspace>(module, "Workspace")
      .def(
          "__init__",
          [](ReportingWorkspace* workspace, const nb::bytes& scratch,
             std::optional<uint64_t> memory) {
            new (workspace) ReportingWorkspace("", memory, to_string(scratch));
          },
          "scratch"_a, "memory"_a.none())
      .def_ro("warnings", &ReportingWorkspace::warnings);
  bind_graph_tables(module);
  nb::class_<TableShare>(module, "TableShare")
      .def("__init__", open_share, "graph"_a, "table"_a, "files"_a, "stream"_a.none(), "signs"_a,
           "key_columns"_a, "specimens"_a, "workspace"_a, nb::keep_alive<1, 9>())
      .def("read", read_share, WithoutGil())
      .def_ro("label", &TableShare::label)
      .def_ro("columns", &TableShare::columns)
      .def_ro("doubt", &TableShare::doubt)
      .def_prop_ro("signs", [](const TableShare& share) { return share.found.signs_of_strings; })
      .def_prop_ro("key_columns", [](const TableShare& share) { return share.found.key_columns; })
      .def_prop_ro("specimens",
                   [](const TableShare& share) {
                     std::map<size_t, Specimen> specimens;
                     for (const auto& [feature, forms] : share.found.specimens)
                       specimens.emplace(feature, to_specimen(forms.front()));
                     return specimens;
                   })
      .def_prop_ro("features", features_of)
      .def_prop_ro("count",
                   [](const TableShare& share) {
                     const std::vector<Rows> columns = columns_of(share);
                     return columns.empty() ? 0 : columns.front().count();
                   })
      .def("rows",
           [](const TableShare& share, size_t column, uint64_t first, uint64_t count) {
             return read_as_bytes(slice(columns_of(share).at(column), first, count));
           })
      .def("strings", [](const TableShare& share) {
        std::vector<std::optional<std::pair<nb::bytes, nb::bytes>>> all;
        for (const auto& strings : share.strings) {
          all.emplace_back();
          if (strings)
            all.back().emplace(read_as_bytes(strings->offsets), read_as_bytes(strings->bytes));
        }
        return all;
      });
  module.def("keep_freed_memory", [] { keep_freed_memory(); });
  module.def("find_strings", find_strings);
  module.def("hash_strings", hash_strings);
}

}  // namespace graphfeed::python
