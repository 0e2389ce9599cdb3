#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/file_arguments.h"
#include "graphfeed/cli/folder_command.h"
#include "graphfeed/cli/progress.h"
#include "graphfeed/cli/summary_format.h"
#include "graphfeed/cli/work_arguments.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/relation_flag.h"
#include "graphfeed/partitioner/append/append.h"

namespace graphfeed {
namespace {

struct AddFeatureArguments {
  std::string folder;
  OwnerArguments owner;
  bool replace = false;
  std::vector<std::string> edge_ids;
  FileArguments files;
  WorkArguments work;
};

void add_from_files(const AddFeatureArguments& arguments) {
  if (!arguments.files.has_features())
    refuse("give --node-feature, --edge-feature, --node-split or --edge-split");
  Workspace workspace = arguments.work.make_workspace(arguments.folder);
  Appender appender(arguments.folder, workspace);
  const Schema& schema = appender.manifest().schema;
  NodeFiles nodes;
  EdgeFiles edges;
  arguments.files.add_features_to(nodes, edges);
  if (!arguments.edge_ids.empty() && edges.features.empty())
    refuse("--edge-ids needs --edge-feature");

  GraphFiles files{.typed = schema.typed, .stored = &appender.book()};
  std::optional<uint32_t> type;
  std::optional<uint32_t> relation;
  if (!nodes.features.empty() || !nodes.splits.empty()) {
    type = schema.find_node_type(arguments.owner.type);
    NodeFiles& known = files.node_types.emplace_back(stored_nodes(schema.node_types[*type]));
    known.features = nodes.features;
    known.splits = nodes.splits;
  }
  if (!edges.features.empty() || !edges.splits.empty()) {
    relation = parse_relation_flag(schema, arguments.owner.relation);
    edges.name = schema.relation_name(*relation);
    // The IDs are read as one more split, so that flags such as --header apply to their file.
    if (!arguments.edge_ids.empty()) edges.splits.push_back({"", {arguments.edge_ids}});
    files.relations.push_back(edges);
  }
  arguments.files.set_options(files);
  using enum GraphChanges::FeatureNames;
  GraphChanges changes{.features = load_graph(files, workspace),
                       .feature_names = arguments.replace ? kStored : kNew,
                       .store_as = arguments.work.store_as(),
                       .from_files = true};
  if (!arguments.edge_ids.empty()) {
    RelationInput& given = changes.features.relations.front();
    for (FeatureInput& feature : given.features) feature.ids = given.masks.back().ids;
    given.masks.pop_back();
  }
  const Manifest after = appender.apply(changes);
  const Schema& now = after.schema;
  print_changes(appender.manifest(), after);
  if (type)
    print_line(now.node_noun(*type) + " features: " + describe(now.node_types[*type].features));
  if (relation)
    print_line(now.edge_noun(*relation) +
               " features: " + describe(now.relations[*relation].features));
}

}  // namespace

void add_add_feature_command(CLI::App& app) {
  const auto arguments = std::make_shared<AddFeatureArguments>();
  CLI::App& command = add_folder_command(
      app, "add-feature", "Add features or masks to a partition folder, as a new version",
      "graphfeed add-feature parts --node-feature text=embeddings.npy", arguments->folder);
  arguments->owner.add_to(command);
  auto* replace = command.add_flag(
      "--replace", arguments->replace,
      "Replace a stored feature. If the file has IDs, only those rows are replaced.");
  command
      .add_option("--edge-ids", arguments->edge_ids,
                  "The IDs of the edges whose rows --edge-feature replaces. By default, all edges.")
      ->type_name("FILE")
      ->needs(replace);
  arguments->files.add_to(command);
  arguments->work.add_to(command);
  command.callback([arguments] { add_from_files(*arguments); });
}

}  // namespace graphfeed
