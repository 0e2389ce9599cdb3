#include "graphfeed/partitioner/dgl/raw_ids.h"

#include <algorithm>
#include <filesystem>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/dgl/damage.h"
#include "graphfeed/partitioner/dgl/local_graph.h"
#include "graphfeed/partitioner/readers/table.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed::dgl {
namespace {

constexpr const char* kRawFeature = "raw_id";
constexpr const char* kRawWhat = "the raw IDs";

// gconstruct and GSProcessing use different names for the same column.
size_t find_column(const InputTable& table, const std::string& name, const std::string& other) {
  const auto found = std::ranges::find_if(table.columns, [&](const TableColumn& column) {
    return column.name == name || column.name == other;
  });
  if (found == table.columns.end()) damaged("{} has no column {}", table.label, quote(name));
  return found - table.columns.begin();
}

// Inverts a permutation. Throws unless `values` has each number below its length once.
LargeVector<int64_t> invert(const Rows& values, const std::string& what, Workspace& workspace) {
  auto places = workspace.allocate<int64_t>(values.count(), kRawWhat, -1);
  const auto note_place = [&](uint64_t row, uint64_t value) {
    if (value >= places.size() || std::exchange(places[value], row) >= 0)
      damaged("{} in row {} is out of range or comes twice", what, row);
  };
  for_each_row(workspace, note_place, values);
  return places;
}

template <typename Values>
Rows spool_values(const Values& values, DType dtype, const Workspace& workspace) {
  return spool(workspace, dtype, {std::ssize(values)},
               [&](const ByteSink& sink) { sink(std::as_bytes(std::span(values))); });
}

// `ranks` has the place of each node's string in `sorted`.
StringsInput in_order_of_id(const StringsInput& sorted, const Rows& ranks, Workspace& workspace) {
  const Rows order = spool_values(invert(ranks, "the string", workspace), DType::kInt64, workspace);
  const auto starts = workspace.load<uint64_t>(sorted.offsets, kRawWhat);
  const auto text = workspace.load<std::byte>(sorted.bytes, kRawWhat);
  auto offsets = workspace.allocate<uint64_t>(starts.size(), kRawWhat);
  auto bytes = workspace.allocate<std::byte>(text.size(), kRawWhat);
  const auto copy_string = [&](uint64_t id, uint64_t rank) {
    const uint64_t length = starts[rank + 1] - starts[rank];
    std::copy_n(text.data() + starts[rank], length, bytes.data() + offsets[id]);
    offsets[id + 1] = offsets[id] + length;
  };
  for_each_row(workspace, copy_string, ranks);
  return {spool_values(offsets, DType::kUInt64, workspace),
          spool_values(bytes, DType::kUInt8, workspace), order};
}

// Returns a phrase that says how the IDs are stored, for a note.
std::string read_raw_ids(const std::string& folder, const Rows& original_ids, NodeTypeInput& nodes,
                         Workspace& workspace) {
  const auto table = open_table({{folder}}, Purpose::kValues, workspace);
  const size_t raw = find_column(*table, "orig", "node_str_id");
  const bool are_strings = table->columns[raw].is_text || table->sign_of_strings(raw) == "text";
  StringNumbering strings(workspace);
  table->scratch = workspace.scratch_file();
  const std::vector<Cells> cells =
      table->read({{{{raw}}, ReadAs::kIds, are_strings ? &strings : nullptr},
                   {{{find_column(*table, "new", "node_int_id")}}, ReadAs::kIds}},
                  workspace);
  const uint64_t count = original_ids.count();
  workspace.begin("matching the raw IDs", 0);
  const Rows given = integer_column(cells[0].rows, kRawWhat, count);
  const auto node_of = invert(original_ids, "the original ID", workspace);
  const Rows numbers = integer_column(cells[1].rows, "their numbers", count);
  invert(numbers, "the number", workspace);
  const Rows by_id =
      scatter(workspace, given,
              map_integers(numbers, [&](int64_t number) { return node_of[number]; }), count);
  if (are_strings) {
    const StringsInput sorted = strings.finish();
    nodes.strings = in_order_of_id(sorted, strings.renumbered(by_id), workspace);
    return "the nodes' strings";
  }
  if (std::ranges::count(nodes.features, kRawFeature, &FeatureInput::name) > 0)
    refuse("the nodes have a feature {} of their own", quote(kRawFeature));
  nodes.features.push_back({kRawFeature, by_id});
  return "the feature " + quote(kRawFeature);
}

}  // namespace

void add_raw_ids(const PartConfig& config, uint32_t type, const std::optional<Rows>& original_ids,
                 NodeTypeInput& nodes, Workspace& workspace) {
  namespace fs = std::filesystem;
  const std::string& name = config.nodes.names()[type];
  const std::string folder = fs::path(config.path).parent_path() / ("raw_id_mappings/" + name);
  if (std::error_code absent; !fs::is_directory(folder, absent)) return;
  const std::string subject = "raw IDs of " + quote(name);
  try {
    for (const auto& file : fs::directory_iterator(folder)) config.check_within(file.path());
    if (!original_ids) refuse("matching them needs the original node IDs, which are missing");
    const std::string outcome = read_raw_ids(folder, *original_ids, nodes, workspace);
    workspace.note(std::format("{}: {}, from {}", subject, outcome, quote(folder)));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument && error.code() != ErrorCode::kDamagedData)
      throw;
    workspace.note(std::format("{}: left out; {}: {}", subject, quote(folder), error.what()));
  }
}

}  // namespace graphfeed::dgl
