#include "graphfeed/cli/commands.h"
#include "graphfeed/server/server.h"

namespace graphfeed {

void add_serve_command(CLI::App& app) {
  struct Arguments {
    ServerOptions options;
    std::vector<uint32_t> parts;
    bool no_parts = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  ServerOptions& options = arguments->options;
  CLI::App& command = *app.add_subcommand("serve", "Run a graph server and its samplers");
  command.footer("Example:\n  graphfeed serve parts --listen 127.0.0.1:7460 --num-samplers 4");
  command.add_option("DIR", options.folder, "A partition folder")->required();
  auto* parts =
      command.add_option("--part", arguments->parts, "Hold this partition; all by default")
          ->type_name("K")
          ->allow_extra_args(false);
  command.add_flag("--no-parts", arguments->no_parts, "Hold no partition, and only run samplers")
      ->excludes(parts);
  command.add_option("--listen", options.listen, "The address; port 0 takes any free one")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  command
      .add_option("--num-samplers", options.num_samplers, "0 starts one when it is first needed")
      ->capture_default_str();
  command
      .add_option("--ring-memory", options.ring_memory,
                  "Shared memory for batches; half of the limit by default")
      ->transform(CLI::AsSizeValue(false));
  command.add_option("--share", options.share)->group("");
  command.add_flag("--supervised", options.supervised)->group("");
  command.callback([arguments] {
    if (arguments->no_parts || !arguments->parts.empty())
      arguments->options.partitions = arguments->parts;
    serve(arguments->options);
  });
}

}  // namespace graphfeed
