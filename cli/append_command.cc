#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/folder_command.h"
#include "graphfeed/cli/graph_arguments.h"
#include "graphfeed/cli/progress.h"
#include "graphfeed/cli/summary_format.h"
#include "graphfeed/cli/work_arguments.h"
#include "graphfeed/common/relation_flag.h"
#include "graphfeed/partitioner/append/append.h"

namespace graphfeed {
namespace {

struct AppendArguments {
  std::string folder;
  OwnerArguments owner;
  GraphArguments graph;
  std::vector<std::string> removed;
  WorkArguments work;
};

void append_from_files(const AppendArguments& arguments) {
  Workspace workspace = arguments.work.make_workspace(arguments.folder);
  Appender appender(arguments.folder, workspace);
  const Schema& schema = appender.manifest().schema;
  const auto& [type, relation] = arguments.owner;
  auto [added, removed] =
      arguments.graph.read_changes(appender.book(), type, relation, arguments.removed, workspace);
  GraphChanges changes{.added = std::move(added),
                       .store_as = arguments.work.store_as(),
                       .undirected = arguments.graph.undirected(),
                       .from_files = true};
  if (removed) {
    changes.removed.push_back(
        {schema.relation_name(parse_relation_flag(schema, relation)), *removed});
  } else if (changes.added.node_types.empty() && changes.added.relations.empty()) {
    refuse("give --edges, --nodes, --node-feature, --remove-edges or a GRAPH");
  }
  print_changes(appender.manifest(), appender.apply(changes));
}

}  // namespace

void add_append_command(CLI::App& app) {
  const auto arguments = std::make_shared<AppendArguments>();
  CLI::App& command = add_folder_command(
      app, "append", "Add nodes and edges to a partition folder, or remove edges, as a new version",
      "graphfeed append parts --edges today.csv --nodes new_users.csv\n"
      "  graphfeed append parts today.yaml",
      arguments->folder);
  arguments->graph.add_to(command);
  // These flags are shared with `partition`, but mean something else in an append.
  const auto reword = [&](const char* flag, const char* help) {
    command.get_option(flag)->description(help);
  };
  reword("--num-nodes", "The number of nodes of the type after the append.");
  reword("--first-id",
         "The ID of the first new row, by default the highest stored ID plus 1. With --num-nodes, "
         "the lowest stored ID.");
  reword("--undirected",
         "Only checked against the folder. New edges get reverses if the stored edges did.");
  reword("--edge-split",
         "The new edges' part of a mask, as a list of row numbers among the new edges.");
  reword("--assignment",
         "A partition number for each new node. By default, a node goes to the partition with most "
         "of its neighbours.");
  command
      .add_option("--remove-edges", arguments->removed,
                  "The IDs of the edges to remove. Their added reverses are removed too.")
      ->type_name("FILE");
  arguments->owner.add_to(command);
  arguments->work.add_to(command);
  reword("--store-as", "Allow a feature's new rows to be rounded to its stored dtype.");
  command.callback([arguments] { append_from_files(*arguments); });
}

}  // namespace graphfeed
