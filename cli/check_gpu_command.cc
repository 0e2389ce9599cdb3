#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/python_module.h"

namespace graphfeed {

void add_check_gpu_command(CLI::App& app) {
  struct Arguments {
    std::string device = "cuda";
    int64_t nodes = 500'000;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command =
      *app.add_subcommand("check-gpu", "Compare batches on a GPU with the CPU's, and time them");
  command.add_option("--device", arguments->device, "The GPU: cuda or cuda:N")
      ->capture_default_str();
  command
      .add_option("--nodes", arguments->nodes,
                  "The number of nodes in the generated graph that is timed")
      ->check(CLI::Range(1000, 100'000'000))
      ->capture_default_str();
  command.footer(
      "It needs Graphfeed's Python package, and a PyTorch with CUDA. It exits with 1 if a batch\n"
      "differs, or if there is no GPU to check.\n\nExample:\n  graphfeed check-gpu --device "
      "cuda:1");
  command.callback([arguments] {
    run_python_module("graphfeed.check_gpu", {arguments->device, std::to_string(arguments->nodes)});
  });
}

}  // namespace graphfeed
