#include <unistd.h>

#include <cstdlib>

#include "graphfeed/cli/commands.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

void add_demo_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("demo", "Train GraphSAGE on a small generated graph");
  command.footer("It needs Graphfeed's Python package.\n\nExample:\n  graphfeed demo");
  command.callback([] {
    // A wheel's command names the Python that it was installed for.
    const char* named = std::getenv("GRAPHFEED_PYTHON");
    const char* python = named && *named ? named : "python3";
    execlp(python, python, "-m", "graphfeed.demo", nullptr);
    fail_errno("cannot run {}", quote(python));
  });
}

}  // namespace graphfeed
