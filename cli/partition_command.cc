#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/graph_arguments.h"
#include "graphfeed/cli/progress.h"
#include "graphfeed/cli/summary_format.h"
#include "graphfeed/cli/work_arguments.h"

namespace graphfeed {
namespace {

struct PartitionArguments {
  GraphArguments graph;
  std::optional<std::string> method;
  bool dry_run = false;
  std::optional<std::string> out;
  std::optional<int64_t> parts;
  PartitionOptions options;
  WorkArguments work;
};

void partition(PartitionArguments& arguments) {
  PartitionOptions& options = arguments.options;
  if (arguments.method) options.method = parse_partition_method(*arguments.method);
  options.store_as = arguments.work.store_as();
  Workspace workspace = arguments.work.make_workspace(arguments.out.value_or("parts"));
  if (arguments.dry_run) {
    arguments.graph.read(workspace);
    return clear_progress();
  }
  if (!arguments.parts) throw CLI::RequiredError("--parts");
  if (!arguments.out) throw CLI::RequiredError("--out");
  options.parts = *arguments.parts;
  check_request(*arguments.out, options);
  print_summary(
      partition_graph(*arguments.out, arguments.graph.read(workspace), options, workspace));
}

}  // namespace

void add_partition_command(CLI::App& app) {
  const auto arguments = std::make_shared<PartitionArguments>();
  CLI::App& command = *app.add_subcommand(
      "partition", "Partition a graph from its files, or repartition a partition folder");
  command.footer(
      "Example:\n  graphfeed partition --edges edges.csv --node-feature feat=x.npy --parts 4 "
      "--out parts\n"
      "  graphfeed partition graph.yaml --parts 4 --memory 8G --out parts");
  arguments->graph.add_to(command);
  command.add_option("--parts", arguments->parts,
                     "The number of partitions, from 1 to 4096. Required, except with --dry-run.");
  command.add_option("--method", arguments->method,
                     "How nodes are assigned to partitions: metis, stream or random. By default "
                     "metis if it is sure to fit in --memory, and otherwise stream.");
  command.add_flag("--out-edges", arguments->options.out_edges,
                   "Store each edge with its source too, for sampling along out-edges.");
  command
      .add_option("--train-mask", arguments->options.train_mask,
                  "A mask whose nodes metis and stream spread evenly over the partitions.")
      ->type_name("NAME");
  command.add_option("--seed", arguments->options.seed, "The method's random seed. 0 by default.");
  arguments->work.add_to(command);
  command.add_flag(
      "--dry-run", arguments->dry_run,
      "Read the files, print what was inferred, and stop. IDs are checked only in a full run.");
  command
      .add_option("--out", arguments->out,
                  "The folder or URL to write. Required, except with --dry-run.")
      ->type_name("DIR");
  command.callback([arguments] { partition(*arguments); });
}

}  // namespace graphfeed
