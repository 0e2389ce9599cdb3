#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/work_arguments.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/dgl/dgl_input.h"

namespace graphfeed {
namespace {

struct Arguments {
  std::string config;
  std::string out;
  std::vector<std::string> store_as;
  WorkArguments work;
};

void run(const Arguments& arguments) {
  StoredDTypes store_as;
  for (const std::string& setting : arguments.store_as) {
    const std::vector<std::string> sides = split(setting, "=");
    if (sides.size() != 2) refuse("write --store-as as NAME=DTYPE, not {}", quote(setting));
    store_as[sides[0]] = sides[1];
  }
  Workspace workspace = arguments.work.make_workspace(arguments.out);
  const dgl::PartConfig config = dgl::read_part_config(arguments.config);
  print_summary(dgl::import_graph(config, arguments.out, store_as, workspace));
}

}  // namespace

void add_import_dgl_command(CLI::App& app) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand(
      "import-dgl", "Convert DistDGL's partitions, keeping their IDs and assignment");
  command.footer("Example:\n  graphfeed import-dgl data/products.json --out parts");
  command.add_option("part_config", arguments->config, "The JSON file that DGL wrote")
      ->type_name("FILE")
      ->required();
  command.add_option("--out", arguments->out, "The folder to write")->type_name("DIR")->required();
  command.add_option("--store-as", arguments->store_as, "Round a feature to float16 or bfloat16")
      ->type_name("NAME=DTYPE")
      ->allow_extra_args(false);
  arguments->work.add_to(command);
  command.callback([arguments] { run(*arguments); });
}

}  // namespace graphfeed
