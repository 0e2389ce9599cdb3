#include "graphfeed/cli/graph_arguments.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/relation_flag.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/append/given_ids.h"
#include "graphfeed/partitioner/edge_numbering.h"
#include "graphfeed/partitioner/stored_graph.h"

namespace graphfeed {
namespace {

std::optional<TableFiles> table_of(const std::vector<std::string>& paths) {
  return paths.empty() ? std::nullopt : std::optional(TableFiles{paths});
}

// Adding or dropping reverses makes a different graph, so its ID and history are cleared.
void set_undirected(GraphInput& input, bool undirected) {
  for (RelationInput& relation : input.relations) {
    if (std::exchange(relation.undirected, undirected) == undirected) continue;
    if (relation.numbering) {
      refuse(
          "adding or dropping reverses would change the IDs of the {} edges, as some have been "
          "appended or removed; partition the graph's original input instead",
          relation.name.to_string());
    }
    input.graph_id.clear();
    input.history = {};
  }
}

}  // namespace

void GraphArguments::add_to(CLI::App& command) {
  auto* graph = command.add_option(
      "GRAPH", graph_,
      "A GRAPH.yaml file, an OGB folder or a partition folder to read, instead of --edges.");
  const auto files = [&](const char* name, Paths& paths, const char* help) {
    return command.add_option(name, paths, help)->type_name("FILE");
  };
  auto* edges =
      files("--edges", edges_,
            "Files, a folder or a URL with a source and a destination in each row: text, Matrix "
            "Market, Parquet, Arrow, .npy or .npz. Other columns become edge features.")
          ->excludes(graph);
  auto* sources = files("--src", sources_, "The edges' sources, instead of --edges.");
  auto* destinations =
      files("--dst", destinations_, "The edges' destinations, in the order of --src.");
  sources->excludes(edges)->needs(destinations);
  destinations->needs(sources);
  command.add_flag("--undirected,!--directed", edge_settings_.undirected,
                   "Whether to add the reverse of every edge. By default, only if the input says "
                   "that it is undirected.");
  NodeFiles& nodes = node_settings_;
  for_files_alone_ = {
      sources,
      command.add_option(
          "--src-column", edge_settings_.columns.source,
          "The column of the sources, by name or by number from 1. Inferred by default."),
      command.add_option(
          "--dst-column", edge_settings_.columns.destination,
          "The column of the destinations, by name or by number from 1. Inferred by default."),
      command.add_option(
          "--relation-column", edge_settings_.columns.relation,
          "A column of --edges, by name or by number from 1. Each of its values makes a relation."),
      files("--nodes,--node-ids", nodes_,
            "A node ID in each row, in any order. Other columns become node features."),
      command.add_option("--id-column", id_column_,
                         "The ID column of --nodes, by name or by number from 1. By default a "
                         "column named like an ID, or else the first."),
      command.add_option("--num-nodes", nodes.count,
                         "The number of nodes, whose IDs then count from --first-id."),
      command.add_option(
          "--first-id", nodes.first_id,
          "The ID of the first node, and so of a feature's first row. 0 by default.")};
  command
      .add_option("--ids", id_kind_,
                  "The kind of the node IDs: integer or string. Inferred by default.")
      ->type_name("KIND");
  files_.add_to(command);
  command.add_flag("--any-path", any_path_, "Allow GRAPH.yaml to name files outside its folder.");
  files("--assignment", assignment_,
        "A partition number for each node, instead of --method. It is read like a node feature.");
}

std::optional<std::string> GraphArguments::graph() const {
  return edges_.size() == 1 && is_ogb_folder(edges_[0]) ? edges_[0] : graph_;
}

void GraphArguments::refuse_flags_for_files() const {
  for (const CLI::Option* option : for_files_alone_) {
    if (option->count() > 0)
      refuse("{} cannot be combined with {}", option->get_name(), quote(*graph()));
  }
}

GraphInput GraphArguments::read_stored(Workspace& workspace) const {
  refuse_flags_for_files();
  if (files_.has_features() || id_kind_)
    refuse(
        "repartitioning keeps the IDs and features as they are; `graphfeed add-feature` adds "
        "features");
  const StoredGraph stored(*graph_);
  GraphInput input = stored.to_input(workspace);
  if (undirected()) set_undirected(input, *undirected());
  GraphFiles files;
  if (!assignment_.empty()) {
    const Schema& schema = stored.manifest().schema;
    files.node_types = {stored_nodes(schema.node_types[schema.find_node_type("")])};
    files.node_types[0].assignment = table_of(assignment_);
  }
  files_.set_options(files);
  for (const NodeTypeInput& read : load_graph(files, workspace).node_types) {
    const GivenIds ids(stored.book(), 0, read, workspace);
    const FeatureInput& assignment =
        *(input.node_types[0].assignment = ids.with_keys(read).assignment);
    if (assignment.ids) ids.indexes_of({*assignment.ids, "the assignment"}, workspace);
  }
  return input;
}

GraphFiles GraphArguments::list_files(Workspace& workspace) const {
  GraphFiles files{false, {node_settings_}, {edge_settings_}};
  if (const std::optional<std::string> path = graph()) {
    refuse_flags_for_files();
    if (!describes_graph(*path)) {
      refuse(
          "{} is not a .yaml file, an OGB folder or a partition folder; give edges with --edges, "
          "and DistDGL's partitions to `graphfeed import-dgl`",
          quote(*path));
    }
    files = list_described_graph(*path, any_path_, workspace);
  } else {
    files.node_types[0].table = table_of(nodes_);
    if (id_column_ && !nodes_.empty()) files.node_types[0].table->options.id_column = id_column_;
    if (edge_settings_.columns.relation) files.relations[0].name.name = "*";
    files.relations[0].table = table_of(edges_);
    files.relations[0].sources = table_of(sources_);
    files.relations[0].destinations = table_of(destinations_);
  }
  if (!files.typed) {
    files_.add_features_to(files.node_types[0], files.relations[0]);
    files.node_types[0].assignment = table_of(assignment_);
  } else if (files_.has_features() || !assignment_.empty()) {
    refuse(
        "a typed graph takes features, splits and assignments from its GRAPH.yaml, or later from "
        "`graphfeed add-feature`");
  }
  return files;
}

GraphInput GraphArguments::load(GraphFiles files, const PartitionBook* stored,
                                Workspace& workspace) const {
  for (EdgeFiles& edges : files.relations) {
    if (undirected()) edges.undirected = undirected();
  }
  list_mentioned_types(files);
  for (NodeFiles& nodes : files.node_types) {
    if (id_kind_) nodes.id_kind = parse_id_kind(*id_kind_);
  }
  if (stored) read_as_changes(files, *stored);
  files_.set_options(files);
  return load_graph(files, workspace);
}

GraphInput GraphArguments::read(Workspace& workspace) const {
  if (graph_ && is_partition_folder(*graph_)) return read_stored(workspace);
  if (!graph() && edges_.empty() && sources_.empty())
    refuse("give --edges, or --src and --dst, or a GRAPH");
  return load(list_files(workspace), nullptr, workspace);
}

GraphArguments::Changes GraphArguments::read_changes(const PartitionBook& book,
                                                     const std::string& type,
                                                     const std::string& relation,
                                                     const Paths& removed,
                                                     Workspace& workspace) const {
  if (graph_ && is_partition_folder(*graph_)) {
    if (!removed.empty())
      refuse("--remove-edges cannot be combined with a partition folder as GRAPH; run two appends");
    return {read_stored(workspace)};
  }
  const Schema& stored = book.schema();
  GraphFiles files = list_files(workspace);
  if (!graph()) {
    NodeFiles& nodes = files.node_types[0];
    EdgeFiles& edges = files.relations[0];
    if (nodes.table || nodes.count || nodes.assignment || !nodes.features.empty() ||
        !nodes.splits.empty()) {
      nodes.name = stored.node_types[stored.find_node_type(type)].name;
    } else {
      files.node_types.clear();
    }
    if (edges.columns.relation) {
      edges.name.source = edges.name.destination =
          stored.node_types[stored.find_node_type(type)].name;
    } else if (edges.table || edges.sources || !edges.features.empty() || !edges.splits.empty()) {
      edges.name = stored.relation_name(parse_relation_flag(stored, relation));
    } else {
      files.relations.clear();
    }
  }
  if (!removed.empty()) {
    files.relations.push_back({.name = stored.relation_name(parse_relation_flag(stored, relation)),
                               .splits = {{"", {removed}}}});
  }
  Changes changes{load(std::move(files), &book, workspace)};
  if (removed.empty()) return changes;
  changes.removed = changes.added.relations.back().masks.front().ids;
  changes.added.relations.pop_back();
  return changes;
}

}  // namespace graphfeed
