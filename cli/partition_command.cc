#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/file_arguments.h"
#include "graphfeed/cli/progress.h"
#include "graphfeed/cli/summary_format.h"
#include "graphfeed/cli/work_arguments.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

using Paths = std::vector<std::string>;

struct PartitionArguments {
  std::optional<std::string> graph;
  Paths edges;
  Paths sources;
  Paths destinations;
  Paths nodes;
  Paths assignment;
  NodeFiles node_settings{kUntypedNode};
  EdgeFiles edge_settings{{kUntypedNode, kUntypedRelation, kUntypedNode}};
  std::optional<std::string> id_kind;
  std::optional<std::string> method;
  bool any_path = false;
  bool dry_run = false;
  std::optional<std::string> out;
  std::optional<int64_t> parts;
  PartitionOptions options;
  FileArguments files;
  WorkArguments work;
  std::vector<const CLI::Option*> for_files_alone;
};

std::optional<TableFiles> table_of(const Paths& paths) {
  return paths.empty() ? std::nullopt : std::optional(TableFiles{paths});
}

void refuse_flags_for_files(const PartitionArguments& arguments) {
  for (const CLI::Option* option : arguments.for_files_alone) {
    if (option->count() > 0)
      refuse("{} does not go with {}", option->get_name(), quote(*arguments.graph));
  }
}

GraphInput read_stored_graph(const PartitionArguments& arguments, Workspace& workspace) {
  refuse_flags_for_files(arguments);
  if (arguments.files.has_features() || arguments.id_kind)
    refuse(
        "repartitioning keeps the IDs and features as they are; `graphfeed add-feature` adds "
        "features");
  const StoredGraph stored(*arguments.graph);
  GraphInput input = stored.to_input(workspace);
  for (RelationInput& relation : input.relations)
    relation.undirected = arguments.edge_settings.undirected.value_or(relation.undirected);
  GraphFiles files;
  if (!arguments.assignment.empty()) {
    files.node_types = {
        stored_nodes(stored, stored.manifest().schema.find_node_type(""), workspace)};
    files.node_types[0].assignment = table_of(arguments.assignment);
  }
  arguments.files.set_options(files);
  for (const NodeTypeInput& read : load_graph(files, workspace).node_types)
    input.node_types[0].assignment = read.assignment;
  return input;
}

GraphFiles list_files(const PartitionArguments& arguments, Workspace& workspace) {
  if (arguments.graph) {
    refuse_flags_for_files(arguments);
    if (is_ogb_folder(*arguments.graph)) return list_ogb_folder(*arguments.graph, workspace);
    if (!arguments.graph->ends_with(".yaml") && !arguments.graph->ends_with(".yml")) {
      refuse(
          "{} is not a .yaml file, an OGB folder or a partition folder; give edges with --edges, "
          "and DistDGL's partitions to `graphfeed import-dgl`",
          quote(*arguments.graph));
    }
    return read_graph_yaml(*arguments.graph, arguments.any_path);
  }
  if (arguments.edges.empty() && arguments.sources.empty())
    refuse("give --edges, or --src and --dst, or a GRAPH");
  GraphFiles files{false, {arguments.node_settings}, {arguments.edge_settings}};
  files.node_types[0].table = table_of(arguments.nodes);
  files.relations[0].table = table_of(arguments.edges);
  files.relations[0].sources = table_of(arguments.sources);
  files.relations[0].destinations = table_of(arguments.destinations);
  return files;
}

GraphInput read_graph(const PartitionArguments& arguments, Workspace& workspace) {
  if (arguments.graph && is_partition_folder(*arguments.graph))
    return read_stored_graph(arguments, workspace);
  GraphFiles files = list_files(arguments, workspace);
  if (!files.typed) {
    arguments.files.add_features_to(files.node_types[0], files.relations[0]);
    files.node_types[0].assignment = table_of(arguments.assignment);
  } else if (arguments.files.has_features() || !arguments.assignment.empty()) {
    refuse(
        "a typed graph takes features, splits and assignments from its GRAPH.yaml, or later from "
        "`graphfeed add-feature`");
  }
  for (EdgeFiles& edges : files.relations) {
    if (arguments.edge_settings.undirected) edges.undirected = arguments.edge_settings.undirected;
    // Types that only relations mention take --ids too.
    for (const std::string& type : {edges.name.source, edges.name.destination}) {
      if (std::ranges::count(files.node_types, type, &NodeFiles::name) == 0)
        files.node_types.push_back({type});
    }
  }
  for (NodeFiles& nodes : files.node_types) {
    if (arguments.id_kind) nodes.id_kind = parse_id_kind(*arguments.id_kind);
  }
  arguments.files.set_options(files);
  return load_graph(files, workspace);
}

void partition(PartitionArguments& arguments) {
  if (arguments.edges.size() == 1 && is_ogb_folder(arguments.edges[0]))
    arguments.graph = arguments.edges[0];
  PartitionOptions& options = arguments.options;
  if (arguments.method) options.method = parse_partition_method(*arguments.method);
  options.store_as = arguments.work.store_as();
  Workspace workspace = arguments.work.make_workspace(arguments.out.value_or("parts"));
  if (arguments.dry_run) {
    read_graph(arguments, workspace);
    return clear_progress();
  }
  if (!arguments.parts) throw CLI::RequiredError("--parts");
  if (!arguments.out) throw CLI::RequiredError("--out");
  options.parts = *arguments.parts;
  check_request(*arguments.out, options);
  print_summary(
      partition_graph(*arguments.out, read_graph(arguments, workspace), options, workspace));
}

}  // namespace

void add_partition_command(CLI::App& app) {
  const auto arguments = std::make_shared<PartitionArguments>();
  CLI::App& command = *app.add_subcommand(
      "partition", "Write a partition folder from a graph's files, or from another");
  command.footer(
      "Example:\n  graphfeed partition --edges edges.csv --node-feature feat=x.npy --parts 4 "
      "--out parts\n"
      "  graphfeed partition graph.yaml --parts 4 --memory 8G --out parts");
  auto* graph =
      command.add_option("GRAPH", arguments->graph,
                         "A .yaml file, an OGB folder or a partition folder, in place of --edges");
  const auto files = [&](const char* name, Paths& paths, const char* help) {
    return command.add_option(name, paths, help)->type_name("FILE");
  };
  auto* edges = files("--edges", arguments->edges,
                      "Text, Matrix Market, Parquet, .npy or .npz; files or a folder of them")
                    ->excludes(graph);
  auto* sources = files("--src", arguments->sources, "The edges' sources, in place of --edges");
  auto* destinations = files("--dst", arguments->destinations, "The edges' destinations");
  sources->excludes(edges)->needs(destinations);
  destinations->needs(sources);
  command.add_flag("--undirected,!--directed", arguments->edge_settings.undirected,
                   "Whether to add the reverse of every edge");
  NodeFiles& nodes = arguments->node_settings;
  arguments->for_files_alone = {
      sources,
      command.add_option("--src-column", arguments->edge_settings.source_column,
                         "By name, or by number from 1"),
      command.add_option("--dst-column", arguments->edge_settings.destination_column,
                         "By name, or by number from 1"),
      files("--nodes,--node-ids", arguments->nodes,
            "A table of node IDs in any order, with a feature in each other column"),
      command.add_option("--id-column", nodes.id_column,
                         "Of --nodes: by name, or by number from 1"),
      command.add_option("--num-nodes", nodes.count,
                         "There are so many nodes, from the first ID on"),
      command.add_option("--first-id", nodes.first_id,
                         "The ID that a feature's first row belongs to; 0 by default")};
  command
      .add_option("--ids", arguments->id_kind, "integer or string, in place of what is inferred")
      ->type_name("KIND");
  arguments->files.add_to(command);
  command.add_flag("--any-path", arguments->any_path,
                   "Let GRAPH.yaml name files outside its folder");

  command.add_option("--parts", arguments->parts, "The number of partitions (required)");
  command.add_option("--method", arguments->method,
                     "metis, stream or random; by default metis where it fits, or else stream");
  files("--assignment", arguments->assignment, "Each node's partition, in place of a method");
  command
      .add_option("--train-mask", arguments->options.train_mask,
                  "A mask whose nodes are spread evenly too")
      ->type_name("NAME");
  command.add_option("--seed", arguments->options.seed, "The method's random seed");
  arguments->work.add_to(command);
  command.add_flag("--dry-run", arguments->dry_run,
                   "Read the files, print what was inferred, and stop");
  command.add_option("--out", arguments->out, "The folder to write (required)")->type_name("DIR");
  command.callback([arguments] { partition(*arguments); });
}

}  // namespace graphfeed
