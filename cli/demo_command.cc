#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/python_module.h"

namespace graphfeed {

void add_demo_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("demo", "Train GraphSAGE on a small generated graph");
  command.footer("It needs Graphfeed's Python package.\n\nExample:\n  graphfeed demo");
  command.callback([] { run_python_module("graphfeed.demo"); });
}

}  // namespace graphfeed
