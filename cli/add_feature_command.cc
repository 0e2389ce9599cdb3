#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/file_arguments.h"
#include "graphfeed/cli/progress.h"
#include "graphfeed/cli/summary_format.h"
#include "graphfeed/cli/work_arguments.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/relation_flag.h"
#include "graphfeed/partitioner/add_features.h"

namespace graphfeed {
namespace {

struct AddFeatureArguments {
  std::string folder;
  std::string type;
  std::string relation;
  FileArguments files;
  WorkArguments work;
};

void add_from_files(const AddFeatureArguments& arguments) {
  if (!arguments.files.has_features())
    refuse("give --node-feature, --edge-feature, --node-split or --edge-split");
  Workspace workspace = arguments.work.make_workspace(arguments.folder);
  const StoredGraph stored(arguments.folder);
  const Schema& schema = stored.manifest().schema;
  NodeFiles nodes;
  EdgeFiles edges;
  arguments.files.add_features_to(nodes, edges);

  GraphFiles files{schema.typed};
  std::optional<uint32_t> type;
  std::optional<uint32_t> relation;
  if (!nodes.features.empty() || !nodes.splits.empty()) {
    type = schema.find_node_type(arguments.type);
    NodeFiles& known = files.node_types.emplace_back(stored_nodes(stored, *type, workspace));
    known.features = nodes.features;
    known.splits = nodes.splits;
  }
  if (!edges.features.empty() || !edges.splits.empty()) {
    relation = parse_relation_flag(schema, arguments.relation);
    edges.name = schema.relation_name(*relation);
    files.relations.push_back(edges);
  }
  arguments.files.set_options(files);
  const Schema now =
      add_features(stored, load_graph(files, workspace), arguments.work.store_as(), workspace)
          .schema;
  if (type)
    print_line(now.node_noun(*type) + " features: " + describe(now.node_types[*type].features));
  if (relation)
    print_line(now.edge_noun(*relation) +
               " features: " + describe(now.relations[*relation].features));
}

}  // namespace

void add_add_feature_command(CLI::App& app) {
  const auto arguments = std::make_shared<AddFeatureArguments>();
  CLI::App& command = *app.add_subcommand(
      "add-feature", "Add features or masks to a partition folder, leaving the rest");
  command.footer("Example:\n  graphfeed add-feature parts --node-feature text=embeddings.npy");
  command.add_option("DIR", arguments->folder, "A partition folder")->required();
  command.add_option("--type", arguments->type, "The node type, if there are several");
  command.add_option("--relation", arguments->relation,
                     "NAME or SOURCE:NAME:DESTINATION, if there are several");
  arguments->files.add_to(command);
  arguments->work.add_to(command);
  command.callback([arguments] { add_from_files(*arguments); });
}

}  // namespace graphfeed
