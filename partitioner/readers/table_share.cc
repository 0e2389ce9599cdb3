#include "graphfeed/partitioner/readers/table_share.h"

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/node_ranks.h"
#include "graphfeed/partitioner/readers/column_names.h"

namespace graphfeed {
namespace {

Purpose purpose_of(TableRole role) {
  switch (role) {
    case TableRole::kNodes:
      return Purpose::kNodes;
    case TableRole::kEdges:
      return Purpose::kEdges;
    case TableRole::kNodeFeature:
    case TableRole::kAssignment:
    case TableRole::kEdgeFeature:
      return Purpose::kValues;
    default:
      return Purpose::kIdList;
  }
}

ColumnRoles roles_in(const InputTable& opened, const GraphFiles& graph, const GraphTable& table) {
  const ReadingOptions& options = table.files.options;
  switch (purpose_of(table.role)) {
    case Purpose::kNodes:
      return roles_in_node_table(opened, table.id_types[0], options);
    case Purpose::kEdges: {
      const EdgeFiles& edges = graph.relations[table.owner];
      return roles_in_edge_table(opened, edges.columns, edges.name, options);
    }
    case Purpose::kValues:
      return roles_in_feature_file(opened, table.name, !table.id_types.empty(), options);
    default:
      return roles_in_id_list(opened, options);
  }
}

}  // namespace

std::vector<GraphTable> list_tables(const GraphFiles& graph) {
  std::vector<GraphTable> tables;
  size_t owner = 0;
  const auto add = [&](TableRole role, const std::optional<TableFiles>& files,
                       const std::vector<std::string>& types) {
    if (files) tables.push_back({role, owner, "", *files, types});
  };
  const auto add_named = [&](TableRole role, const std::vector<NamedFiles>& all,
                             const std::vector<std::string>& types) {
    for (const auto& [name, files] : all) tables.push_back({role, owner, name, files, types});
  };
  for (; owner < graph.node_types.size(); ++owner) {
    const NodeFiles& nodes = graph.node_types[owner];
    add(TableRole::kNodes, nodes.table, {nodes.name});
    add_named(TableRole::kNodeFeature, nodes.features, {nodes.name});
    add(TableRole::kAssignment, nodes.assignment, {nodes.name});
    add_named(TableRole::kNodeSplit, nodes.splits, {nodes.name});
  }
  for (owner = 0; owner < graph.relations.size(); ++owner) {
    const EdgeFiles& edges = graph.relations[owner];
    if (edges.columns.relation)
      refuse("a column of relations is not read on Spark; give a table for each relation");
    add(TableRole::kEdges, edges.table, {edges.name.source, edges.name.destination});
    add(TableRole::kSources, edges.sources, {edges.name.source});
    add(TableRole::kDestinations, edges.destinations, {edges.name.destination});
    add_named(TableRole::kEdgeFeature, edges.features, {});
    add_named(TableRole::kEdgeSplit, edges.splits, {});
  }
  return tables;
}

TableShare::TableShare(const GraphFiles& graph, const GraphTable& table, SharedFindings known,
                       Workspace& workspace)
    : known_(std::move(known)), workspace_(workspace), id_types_(table.id_types) {
  std::unique_ptr<InputTable> opened = open_table(table.files, purpose_of(table.role), workspace);
  if (!opened) return;
  label = opened->label;
  if (opened->declared.sources || opened->declared.symmetric || opened->declared.bipartite)
    refuse(
        "{} declares a whole graph, and so cannot be read in shares; use `graphfeed partition` on "
        "one machine",
        label);
  for (TableColumn& column : opened->columns) {
    if (!column.is_folder_key) continue;
    column.is_text |=
        known_.key_columns.contains(column.name) && known_.key_columns.at(column.name);
    found.key_columns[column.name] = column.is_text;
  }
  const ColumnRoles roles = roles_in(*opened, graph, table);
  if (!roles.doubt.empty()) workspace.warn(roles.doubt);
  for (const size_t column : roles.ids) columns.push_back(column_label(*opened, column));
  for (const FeatureColumns& feature : roles.features) columns.push_back(quote(feature.name));

  std::vector<IdColumns*> of_columns(roles.ids.size());
  id_types_.resize(std::min(id_types_.size(), roles.ids.size()));
  for (size_t i = 0; i < id_types_.size(); ++i) {
    const std::string& type = id_types_[i];
    IdColumns& ids = *(of_columns[i] = &ids_[type]);
    ids.noun = graph.typed ? quote(type) + " node" : "node";
    ids.kind = std::ranges::find(graph.node_types, type, &NodeFiles::name)->id_kind;
    if (known_.signs_of_strings.contains(type))
      ids.sign_of_strings = known_.signs_of_strings.at(type);
    // So that missing IDs can be counted over all shares.
    ids.drops_dangling = true;
  }
  use_.emplace(std::move(opened), roles, of_columns, table.files.options);
  for (auto& [type, ids] : ids_) {
    ids.settle(workspace);
    if (!ids.kind) found.signs_of_strings[type] = ids.sign_of_strings;
  }
  if (table.role != TableRole::kEdges || graph.typed) return;
  const EdgeColumns& named = graph.relations[table.owner].columns;
  if (named.source || named.destination || !table.files.options.columns.empty()) return;
  const std::vector<TableColumn>& own = use_->table().columns;
  const auto kinds = kinds_named(own[roles.ids[0]].name, own[roles.ids[1]].name);
  if (!kinds) return;
  // Only all the rows together could show that no ID is in both.
  const std::string message = std::format(
      "{}: {} and {} name two kinds of thing, so an ID that is in both would make one "
      "node of two things. If they are one kind, give src= and dst=. Otherwise give each a type.",
      label, columns[0], columns[1]);
  if (kinds->are_sure) refuse("{}", message);
  workspace.warn(message);
}

// Converts the cells to the form that they would have in the whole table, by joining them with the
// specimens.
void TableShare::unify(size_t feature, Cells& cells) {
  const uint64_t rows = cells.rows.count();
  if (rows > 0) {
    Cells& specimen = found.specimens[feature].emplace_back(cells);
    specimen.rows = slice(cells.rows, 0, 1);
  }
  if (!known_.specimens.contains(feature)) return;
  std::vector<Cells> parts = known_.specimens.at(feature);
  const uint64_t others = parts.size();
  parts.push_back(std::move(cells));
  cells = join_cells(std::move(parts));
  cells.rows = slice(cells.rows, others, rows);
}

void TableShare::read() {
  if (!use_) return;
  contents = use_->read(workspace_, std::bind_front(&TableShare::unify, this));
  use_->check_header();
  std::map<std::string, std::optional<StringsInput>> by_type;
  for (auto& [type, ids] : ids_) by_type[type] = ids.finish(workspace_);
  strings.resize(contents.ids.size());
  for (size_t i = 0; i < id_types_.size(); ++i) strings[i] = by_type[id_types_[i]];
  for (Rows& ids : contents.ids) ids = as_integers(ids, label + ": the IDs");

  const InputTable& table = use_->table();
  if (table.numbered_first_row) doubt = "its first line could be a header of column numbers";
  if (!table.doubtful_line.empty()) doubt = table.doubtful_line + " is empty";
}

}  // namespace graphfeed
