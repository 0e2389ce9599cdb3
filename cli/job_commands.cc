#include <chrono>
#include <filesystem>

#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/folder_command.h"
#include "graphfeed/cli/job_arguments.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/deploy/host.h"
#include "graphfeed/deploy/job_output.h"
#include "graphfeed/deploy/launcher.h"
#include "graphfeed/deploy/lifeline.h"

namespace graphfeed {
namespace {

// If a host never answers, the launch ends within 30 seconds, including stopping the other hosts.
constexpr double kLaunchTimeoutS = 20;
// A scheduler may take minutes to place the last host and fetch its image.
constexpr double kHostTimeoutS = 600;

std::string new_job_name() {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return std::format("{:%Y%m%d-%H%M%S}-{}", now, random_hex().substr(0, 6));
}

void exit_with(int status) {
  if (status != 0) throw CLI::RuntimeError(status);
}

// If --copy-from is given, it names the source, and --part-config only names the destination.
void prepare_source(const v1::Job& job, const JobArguments& arguments, LaunchOptions& options) {
  const JobFolder source =
      options.copy_from
          ? arguments.folder_of(std::filesystem::absolute(on_disk(*options.copy_from)))
          : arguments.folder();
  if (options.dry_run) {
    options.partition_count = source.rehearse();
  } else {
    source.prepare();
  }
  if (options.copy_from) {
    options.copy_from = source.path();
  } else if (source.is_from_dgl() && job.hosts_size() > 1) {
    say("if the hosts do not share that folder, give the JSON to --copy-from too");
  }
}

void prepare_own_folder(const v1::Job& job, const JobFolder& folder) {
  if (folder.is_from_dgl() && job.hosts_size() > 1) {
    say("the hosts must share one conversion; with no shared folder, run `graphfeed import-dgl` "
        "once and copy its output");
  }
  folder.prepare();
}

void add_ssh_options(CLI::App& command, RemoteShell& shell) {
  const auto add = option_adder(command);
  add("--ssh-port", shell.port, "The port for ssh (default: as in your ssh configuration)");
  add("--ssh-username", shell.user, "The user for ssh (default: as in your ssh configuration)");
  add("--ssh-config", shell.config_file, "The ssh configuration file (default: ~/.ssh/config)")
      ->type_name("FILE");
}

}  // namespace

void add_launch_command(CLI::App& app) {
  struct Arguments {
    JobArguments job;
    LaunchOptions options;
  };
  const auto arguments = std::make_shared<Arguments>();
  LaunchOptions& options = arguments->options;
  CLI::App& command =
      *app.add_subcommand("launch", "Run a training job on this machine or on a cluster");
  command.footer(
      "Example:\n  graphfeed launch --part-config parts --ip-config hosts.txt --num-trainers 4 -- "
      "python train.py");
  arguments->job.add_to(command, kLaunchTimeoutS);
  const auto add = option_adder(command);
  add_ssh_options(command, options.shell);
  add("--remote-program", options.remote_program,
      "The path of graphfeed on the other hosts (default: the same as here)")
      ->type_name("PATH");
  add("--copy-from", options.copy_from,
      "First copy each host's share of this partition folder, or of the graph in this DGL JSON, to "
      "--part-config. Needs rsync 3.2.3")
      ->type_name("DIR");
  command.add_flag(both_spellings("--dry-run"), options.dry_run,
                   "Print the plan, with each host's partitions, and start nothing");
  command.callback([arguments] {
    const v1::Job job = arguments->job.make_job(new_job_name());
    LaunchOptions& launch_options = arguments->options;
    launch_options.log_folder = arguments->job.log_folder;
    launch_options.shell.patience =
        longest_silence(std::chrono::milliseconds(job.recovery_timeout_ms()));
    prepare_source(job, arguments->job, launch_options);
    exit_with(launch(job, launch_options));
  });
}

void add_sync_command(CLI::App& app) {
  struct Arguments {
    std::string source;
    std::optional<std::string> destination;
    HostListArguments hosts;
    uint32_t replicas = 1;
    LaunchOptions options;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = add_folder_command(
      app, "sync", "Copy to each host the files that it lacks from its share of a partition folder",
      "graphfeed sync parts --ip-config hosts.txt --to /data/parts", arguments->source);
  arguments->hosts.add_to(command);
  command
      .add_option("--to", arguments->destination,
                  "The destination folder on every host (default: the same path as here)")
      ->type_name("DIR");
  command.add_option("--replicas", arguments->replicas,
                     "How many hosts hold each partition. Use the servers' value (default: 1)");
  add_ssh_options(command, arguments->options.shell);
  command.callback([arguments] {
    v1::Job job;
    for (const Address& host : arguments->hosts.read()) job.add_hosts(host.to_string());
    if (job.hosts().empty()) refuse("give --ip-config or --hosts");
    job.set_folder(std::filesystem::absolute(arguments->destination.value_or(arguments->source))
                       .lexically_normal());
    job.set_replicas(arguments->replicas);
    arguments->options.copy_from = std::filesystem::absolute(on_disk(arguments->source));
    exit_with(send_to_hosts(job, arguments->options));
  });
}

void add_host_command(CLI::App& app) {
  struct Arguments {
    JobArguments job;
    std::optional<uint32_t> rank;
    bool launched = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand(
      "host", "Run one host's share of a job, with the token in GRAPHFEED_TOKEN");
  command.footer(
      "Example:\n  graphfeed host --host-rank 0 --hosts a,b --part-config parts --num-trainers 4 "
      "-- python train.py");
  command.add_option(
      both_spellings("--host-rank"), arguments->rank,
      "This host's position in the list of hosts, from 0. Required with several hosts");
  arguments->job.add_to(command, kHostTimeoutS);
  for (const char* flag : {"--ssh-port", "--ssh-username", "--ssh-config"}) {
    arguments->job.add_ignored(flag, true, "`graphfeed host` does not use ssh");
  }
  command.add_flag("--launched", arguments->launched)->group("");
  command.callback([arguments] {
    if (arguments->launched) return exit_with(run_launched_host());
    v1::Job job = arguments->job.make_job("default");
    if (!arguments->rank && job.hosts_size() > 1)
      refuse("--host-rank is required with several hosts");
    job.set_host_rank(arguments->rank.value_or(0));
    if (std::cmp_greater_equal(job.host_rank(), job.hosts_size())) {
      refuse("--host-rank is {} (valid: 0 to {})", job.host_rank(), job.hosts_size() - 1);
    }
    prepare_own_folder(job, arguments->job.folder());
    std::optional<std::string> log_folder = arguments->job.log_folder;
    if (log_folder) log_folder = std::filesystem::absolute(*log_folder);
    Reporter reporter = Reporter::to_terminal(job, log_folder);
    exit_with(run_host(job, reporter));
  });
}

}  // namespace graphfeed
