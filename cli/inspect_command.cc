#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/folder_command.h"
#include "graphfeed/inspector/inspect.h"

namespace graphfeed {
namespace {

// Unlike add_option, this keeps an empty value distinct from a flag that was not given.
CLI::Option* add_text(CLI::App& command, const char* flag, std::optional<std::string>& value,
                      const char* type, const char* help) {
  const auto keep = [&value](const std::string& given) { value = given; };
  return command.add_option_function<std::string>(flag, keep, help)->type_name(type);
}

CLI::Option* add_batch_options(CLI::App& command, BatchOptions& batch) {
  auto* fanouts = command
                      .add_option("--fanouts", batch.fanouts,
                                  "Sample a few batches with these fanouts, such as 15,10,5, to "
                                  "estimate batch sizes and cache hits.")
                      ->delimiter(',')
                      ->allow_extra_args(false);
  const auto add = [&](const char* flag, auto& value, const char* help) {
    return command.add_option(flag, value, help)->needs(fanouts);
  };
  add("--batch-size", batch.batch_size, "The number of seeds in a batch.")->capture_default_str();
  add("--layout", batch.layout, "The layout of a batch, as for a loader: subgraph or blocks.")
      ->capture_default_str();
  add("--features", batch.features,
      "The node features in a batch, for every type that has them. By default, the floating-point "
      "features.")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  add("--num-hosts", batch.hosts,
      "The number of hosts, which hold even runs of the partitions. By default, one for each "
      "partition.");
  return fanouts;
}

}  // namespace

void add_inspect_command(CLI::App& app) {
  const auto options = std::make_shared<InspectOptions>();
  CLI::App& command = add_folder_command(
      app, "inspect",
      "Show a partition folder's schema, balance and cut, one node or edge, or estimated batch "
      "sizes",
      "graphfeed inspect parts --fanouts 15,10,5 --html report.html", options->folder);
  command.add_flag("--json", options->json, "Print one line of JSON instead of text.");
  auto* html =
      add_text(command, "--html", options->html, "FILE", "Also write an HTML page with plots.");
  auto* mask =
      add_text(command, "--train-mask", options->train_mask, "NAME",
               "The mask of the training nodes, in every type that has it. train_mask by default.");
  auto* fanouts = add_batch_options(command, options->batch);
  auto* node = add_text(command, "--node", options->node, "ID",
                        "Show a node's partition, features, degrees and neighbours. A node with a "
                        "string ID is given and shown by its string.")
                   ->excludes(html, mask, fanouts);
  auto* edge = add_text(command, "--edge", options->edge, "ID",
                        "Show an edge's partition, ends and features.")
                   ->excludes(html, mask, fanouts, node);
  command
      .add_option("--type", options->type,
                  "The node type of --node, or of the seeds for --fanouts. By default, seeds are "
                  "of all types.")
      ->excludes(edge);
  command
      .add_option(
          "--relation", options->relation,
          "The relation of --edge: NAME, or SOURCE:NAME:DESTINATION if relations share a name.")
      ->needs(edge);
  command
      .add_option("--limit", options->limit,
                  "The most neighbours that --node lists for each relation and direction.")
      ->check(CLI::NonNegativeNumber)
      ->needs(node)
      ->capture_default_str();
  command.callback([options] { print_result(inspect(*options)); });
}

}  // namespace graphfeed
