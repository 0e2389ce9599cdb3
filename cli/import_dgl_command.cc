#include <filesystem>
#include <ranges>

#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/job_folder.h"
#include "graphfeed/cli/summary_format.h"
#include "graphfeed/cli/work_arguments.h"
#include "graphfeed/partitioner/dgl/dgl_input.h"

namespace graphfeed {
namespace {

struct ImportDglArguments {
  std::string config;
  std::string out;
  bool any_path = false;
  bool if_stale = false;
  WorkArguments work;
};

void import_dgl(const ImportDglArguments& arguments) {
  if (arguments.if_stale) {
    using std::filesystem::absolute;
    return JobFolder(absolute(arguments.config), absolute(arguments.out)).prepare();
  }
  Workspace workspace = arguments.work.make_workspace(arguments.out);
  const dgl::PartConfig config = dgl::read_part_config(arguments.config, arguments.any_path);
  print_summary(dgl::import_graph(config, arguments.out, arguments.work.store_as(), workspace));
}

}  // namespace

void add_import_dgl_command(CLI::App& app) {
  const auto arguments = std::make_shared<ImportDglArguments>();
  CLI::App& command = *app.add_subcommand(
      "import-dgl",
      "Convert DistDGL's partitions to a partition folder, keeping their IDs and assignment");
  command.footer("Example:\n  graphfeed import-dgl data/products.json --out parts");
  command
      .add_option("part_config", arguments->config,
                  "The JSON file that DGL wrote. The files of all partitions must be readable "
                  "here, but neither DGL nor Python is needed.")
      ->type_name("FILE")
      ->required();
  command.add_option("--out", arguments->out, "The partition folder to write.")
      ->type_name("DIR")
      ->required();
  CLI::Option* if_stale = command.add_flag("--if-stale", arguments->if_stale,
                                           "Convert as `launch` does: under a lock, and only if "
                                           "DGL's files have changed since the last conversion.");
  const size_t earlier = command.get_options().size();
  command.add_flag(
      "--any-path", arguments->any_path,
      "Follow symbolic links that lead out of the JSON file's folder, such as to another disk.");
  arguments->work.add_to(command);
  for (CLI::Option* option : command.get_options() | std::views::drop(earlier))
    option->excludes(if_stale);
  command.callback([arguments] { import_dgl(*arguments); });
}

}  // namespace graphfeed
