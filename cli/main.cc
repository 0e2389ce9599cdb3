#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/progress.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/version.h"

namespace {

int run(int argc, char** argv) {
  CLI::App app("Feeds GNN trainers with minibatches from a partitioned graph.", "graphfeed");
  app.footer("Example:\n  graphfeed partition --edges edges.csv --parts 4 --out parts");
  app.require_subcommand(1);
  graphfeed::add_partition_command(app);
  graphfeed::add_append_command(app);
  graphfeed::add_add_feature_command(app);
  graphfeed::add_versions_command(app);
  graphfeed::add_prune_command(app);
  graphfeed::add_sync_command(app);
  graphfeed::add_import_dgl_command(app);
  graphfeed::add_serve_command(app);
  graphfeed::add_launch_command(app);
  graphfeed::add_host_command(app);
  graphfeed::add_status_command(app);
  graphfeed::add_inspect_command(app);
  graphfeed::add_verify_command(app);
  graphfeed::add_ids_command(app);
  graphfeed::add_demo_command(app);
  graphfeed::add_check_gpu_command(app);
  std::vector<CLI::App*> commands = app.get_subcommands({});
  commands.push_back(&app);
  for (CLI::App* command : commands)
    command->set_version_flag("--version", std::string("graphfeed ") + graphfeed::kVersion);
  try {
    const auto words = graphfeed::with_one_setting_per_flag({argv + 1, argv + argc});
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return 0;
}

// If a standard stream is closed, the next pipe or socket would get its descriptor number.
void open_standard_streams() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace

int main(int argc, char** argv) {
  open_standard_streams();
  // Exceeding the file-size limit then gives an error message instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return run(argc, argv);
  } catch (const std::exception& exception) {
    graphfeed::clear_progress();
    std::fprintf(stderr, "graphfeed: %s\n", graphfeed::as_error(exception).what());
    return 1;
  }
}
