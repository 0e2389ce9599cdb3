#include <csignal>
#include <cstdio>

#include "graphfeed/cli/commands.h"
#include "graphfeed/common/error.h"

namespace {

int run(int argc, char** argv) {
  CLI::App app("Feeds GNN trainers with minibatches from a partitioned graph.", "graphfeed");
  app.set_version_flag("--version", "graphfeed " GRAPHFEED_VERSION);
  app.require_subcommand(1);
  graphfeed::add_partition_command(app);
  graphfeed::add_serve_command(app);
  graphfeed::add_verify_command(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  // A file-size limit is then an error with a cause, not a silent death.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return run(argc, argv);
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "graphfeed: %s\n", graphfeed::as_error(exception).what());
    return 1;
  }
}
