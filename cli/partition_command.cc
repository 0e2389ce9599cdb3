#include <cstdio>

#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/work_arguments.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/partitioner.h"
#include "graphfeed/partitioner/readers.h"

namespace graphfeed {
namespace {

struct Arguments {
  std::optional<std::string> edges;
  std::optional<std::string> sources;
  std::optional<std::string> destinations;
  std::optional<int64_t> num_nodes;
  std::optional<std::string> node_ids;
  std::vector<std::string> node_features;
  std::vector<std::string> edge_features;
  std::vector<std::string> store_as;
  std::optional<std::string> method;
  std::optional<std::string> assignment;
  std::string out;
  bool undirected = false;
  PartitionOptions options;
  WorkArguments work;
};

std::pair<std::string, std::string> split_setting(const std::string& setting, const char* form) {
  const size_t equals = setting.find('=');
  if (equals == setting.npos) refuse("write {}, not {}", form, quote(setting));
  return {setting.substr(0, equals), setting.substr(equals + 1)};
}

std::vector<FeatureInput> read_features(const std::vector<std::string>& settings) {
  std::vector<FeatureInput> features;
  for (const std::string& setting : settings) {
    const auto [name, file] = split_setting(setting, "a feature as NAME=FILE");
    features.push_back(read_feature(name, file));
  }
  return features;
}

GraphInput read_graph(const Arguments& arguments) {
  if (!arguments.edges && !arguments.sources) refuse("give --edges, or --src and --dst");
  RelationInput edges{{kUntypedNode, kUntypedRelation, kUntypedNode}};
  std::tie(edges.sources, edges.destinations) =
      arguments.edges ? std::pair<Rows, Rows>(read_edges(*arguments.edges))
                      : std::pair<Rows, Rows>(read_array(*arguments.sources),
                                              read_array(*arguments.destinations));
  edges.undirected = arguments.undirected;
  edges.features = read_features(arguments.edge_features);

  NodeTypeInput nodes{kUntypedNode, arguments.num_nodes};
  nodes.features = read_features(arguments.node_features);
  if (arguments.node_ids) nodes.ids = read_array(*arguments.node_ids);
  if (arguments.assignment) nodes.assignment = read_feature("", *arguments.assignment);
  return {false, {nodes}, {edges}};
}

void run(const Arguments& arguments) {
  PartitionOptions options = arguments.options;
  if (arguments.method) options.method = parse_partition_method(*arguments.method);
  for (const std::string& setting : arguments.store_as)
    options.store_as.insert(split_setting(setting, "--store-as as NAME=DTYPE"));
  Workspace workspace = arguments.work.make_workspace(arguments.out);
  print_summary(partition_graph(arguments.out, read_graph(arguments), options, workspace));
}

}  // namespace

void add_partition_command(CLI::App& app) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command =
      *app.add_subcommand("partition", "Write a partition folder from .npy or CSV files");
  command.footer(
      "Example:\n  graphfeed partition --edges edges.csv --node-feature feat=x.npy --parts 4 --out "
      "parts");
  const auto file = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->type_name("FILE");
  };
  auto* edges =
      file("--edges", arguments->edges, "Two columns, or an array of shape (2, E) or (E, 2)");
  auto* sources = file("--src", arguments->sources, "The edges' sources, in place of --edges");
  auto* destinations = file("--dst", arguments->destinations, "The edges' destinations");
  sources->excludes(edges)->needs(destinations);
  destinations->needs(sources);
  command.add_flag("--undirected", arguments->undirected, "Add the reverse of every edge");
  command.add_option("--num-nodes", arguments->num_nodes,
                     "The nodes are 0 to this number less one");
  file("--node-ids", arguments->node_ids, "The ID of the node that each feature row belongs to");
  file("--node-feature", arguments->node_features, "A row per node")->type_name("NAME=FILE");
  file("--edge-feature", arguments->edge_features, "A row per edge")->type_name("NAME=FILE");
  command.add_option("--store-as", arguments->store_as, "Round a feature to float16 or bfloat16")
      ->type_name("NAME=DTYPE");
  command.add_option("--parts", arguments->options.parts, "The number of partitions")->required();
  command.add_option("--method", arguments->method, "metis (the default) or random");
  file("--assignment", arguments->assignment, "Each node's partition, in place of a method");
  command
      .add_option("--train-mask", arguments->options.train_mask,
                  "A node feature for METIS to balance")
      ->type_name("NAME");
  command.add_option("--seed", arguments->options.seed, "The method's random seed");
  command.add_option("--out", arguments->out, "The folder to write")->type_name("DIR")->required();
  arguments->work.add_to(command);
  command.callback([arguments] { run(*arguments); });
}

}  // namespace graphfeed
