#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/folder_command.h"
#include "graphfeed/inspector/inspect.h"

namespace graphfeed {
namespace {

// CLI11 would take an empty value for none.
CLI::Option* add_text(CLI::App& command, const char* flag, std::optional<std::string>& value,
                      const char* type, const char* help) {
  const auto keep = [&value](const std::string& given) { value = given; };
  return command.add_option_function<std::string>(flag, keep, help)->type_name(type);
}

CLI::Option* add_batch_options(CLI::App& command, BatchOptions& batch) {
  auto* fanouts =
      command.add_option("--fanouts", batch.fanouts, "Estimate batches, as with 15,10,5")
          ->delimiter(',')
          ->allow_extra_args(false);
  const auto add = [&](const char* flag, auto& value, const char* help) {
    return command.add_option(flag, value, help)->needs(fanouts);
  };
  add("--batch-size", batch.batch_size, "Seeds in a batch")->capture_default_str();
  add("--layout", batch.layout, "subgraph or blocks")->capture_default_str();
  add("--features", batch.features, "Node features in a batch; the floating-point ones by default")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  add("--num-hosts", batch.hosts, "How many share the partitions; one for each by default");
  return fanouts;
}

}  // namespace

void add_inspect_command(CLI::App& app) {
  const auto options = std::make_shared<InspectOptions>();
  CLI::App& command = add_folder_command(
      app, "inspect", "Show a folder's schema, balance and cut, a node, an edge, or batch sizes",
      "graphfeed inspect parts --fanouts 15,10,5 --html report.html", options->folder);
  command.add_flag("--json", options->json, "Print JSON");
  auto* html = add_text(command, "--html", options->html, "FILE", "Also write a page with plots");
  auto* mask = add_text(command, "--train-mask", options->train_mask, "NAME",
                        "The mask of the training nodes; train_mask by default");
  auto* fanouts = add_batch_options(command, options->batch);
  auto* node = add_text(command, "--node", options->node, "ID", "Show this node")
                   ->excludes(html, mask, fanouts);
  auto* edge = add_text(command, "--edge", options->edge, "ID", "Show this edge")
                   ->excludes(html, mask, fanouts, node);
  command.add_option("--type", options->type, "The type of --node, or of the seeds for --fanouts")
      ->excludes(edge);
  command.add_option("--relation", options->relation, "Of --edge: NAME or SOURCE:NAME:DESTINATION")
      ->needs(edge);
  command.add_option("--limit", options->limit, "The most neighbours to list for each relation")
      ->check(CLI::NonNegativeNumber)
      ->needs(node)
      ->capture_default_str();
  command.callback([options] { print_result(inspect(*options)); });
}

}  // namespace graphfeed
