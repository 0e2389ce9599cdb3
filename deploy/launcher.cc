#include "graphfeed/deploy/launcher.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <future>
#include <list>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/child_process.h"
#include "graphfeed/common/os/programs.h"
#include "graphfeed/common/text.h"
#include "graphfeed/deploy/guard.h"
#include "graphfeed/deploy/lifeline.h"
#include "graphfeed/deploy/line_pump.h"
#include "graphfeed/deploy/reporter.h"
#include "graphfeed/deploy/stop_signal.h"
#include "graphfeed/partition_book/host_shares.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/proto/rpc/access.h"
#include "graphfeed/proto/rpc/network.h"

namespace graphfeed {
namespace {

using Clock = std::chrono::steady_clock;

// The time that a host may need to stop, on top of its trainers' time.
constexpr std::chrono::seconds kHostMargin{4};

// What the launcher runs for one host.
struct HostPlan {
  std::string name;
  Command command;
  std::optional<Command> copy;
  bool local = false;
};

uint32_t count_partitions(const std::string& folder, const LaunchOptions& options) {
  return options.partition_count ? *options.partition_count : read_manifest(folder).partition_count;
}

std::vector<HostPlan> plan_hosts(const v1::Job& job, const LaunchOptions& options,
                                 bool copies_manifest = true) {
  const std::string program = find_program("graphfeed");
  // In parallel, since looking up a name that does not resolve can take many seconds.
  std::vector<std::future<bool>> is_local;
  for (const std::string& host : job.hosts()) {
    is_local.push_back(std::async(std::launch::async, is_this_machine, Address::parse(host)));
  }
  std::vector<HostPlan> plans;
  for (uint32_t rank = 0; rank < is_local.size(); ++rank) {
    HostPlan& plan = plans.emplace_back(Address::parse(job.hosts(static_cast<int>(rank))).host);
    const bool local = plan.local = is_local[rank].get();
    plan.command = {local ? program : options.remote_program.value_or(program), "host",
                    "--launched"};
    if (!local) plan.command = options.shell.run(plan.name, plan.command);
    if (!options.copy_from) continue;
    const auto parts = even_run(count_partitions(*options.copy_from, options), is_local.size(),
                                rank, job.replicas());
    plan.copy = options.shell.copy(*options.copy_from, parts,
                                   local ? std::nullopt : std::optional(plan.name), job.folder(),
                                   copies_manifest);
  }
  return plans;
}

void print_plan(const v1::Job& job, const LaunchOptions& options,
                const std::vector<HostPlan>& plans) {
  const std::string folder = options.copy_from.value_or(job.folder());
  // A machine that only launches need not have the partitions.
  const bool is_here = options.partition_count || std::filesystem::exists(folder) ||
                       std::ranges::any_of(plans, &HostPlan::local);
  const uint32_t partition_count = is_here ? count_partitions(folder, options) : 0;
  std::string text = std::format("workspace {}\npartitions {}\ncommand {}\n",
                                 shell_line({job.workspace()}), shell_line({job.folder()}),
                                 shell_line({job.command().begin(), job.command().end()}));
  for (uint32_t rank = 0; rank < plans.size(); ++rank) {
    text += std::format("host {}: server at {}, {} samplers, ranks {} to {}\n", rank,
                        job.hosts(static_cast<int>(rank)), std::max(job.samplers(), 1U),
                        rank * job.trainers(), (rank + 1) * job.trainers() - 1);
    if (is_here) {
      std::vector<std::string> parts;
      for (const uint32_t part : even_run(partition_count, plans.size(), rank, job.replicas()))
        parts.push_back(std::to_string(part));
      text += "  partitions " + join(parts) + "\n";
    }
    if (plans[rank].copy) text += "  " + shell_line(*plans[rank].copy) + "\n";
    text += "  " + shell_line(plans[rank].command) + "\n";
  }
  std::fputs(text.c_str(), stdout);
}

// Gives the hosts a token, and the launcher's environment variables that must match on all hosts.
void add_environment(v1::Job& job) {
  const auto given = job.environment();
  job.clear_environment();
  if (!job.insecure() && rpc::Access::from_environment().token.empty()) {
    job.add_environment(std::string(rpc::kTokenVariable) + "=" + random_hex() + random_hex());
  }
  for (const char* name :
       {rpc::kTokenVariable, rpc::kTlsCaVariable, rpc::kTlsCertVariable, rpc::kTlsKeyVariable,
        "PYTHONPATH", "OMP_NUM_THREADS", "GRAPHFEED_DISTDGL", "GRAPHFEED_MASK_REVERSES",
        "GRAPHFEED_DISK_READS", "GRAPHFEED_FETCH_DIR", "AWS_REGION", "AWS_ENDPOINT_URL",
        "AWS_EC2_METADATA_DISABLED"}) {
    const char* value = std::getenv(name);
    if (value && *value) job.add_environment(std::string(name) + "=" + value);
  }
  if (const char* path = std::getenv("PATH")) job.set_path(path);
  job.mutable_environment()->MergeFrom(given);
}

// One process for each host, and the first thing to go wrong with any of them.
class HostProcesses {
 public:
  HostProcesses(const v1::Job& job, JobOutput& output) : job_(job), output_(output) {}

  // Sends `job` to the command. Without a job, the command is an rsync, which runs under a guard so
  // that it ends with the launcher.
  void start(uint32_t rank, const std::string& name, const Command& command,
             std::optional<std::string> job) {
    Host& host = hosts_.emplace_back(rank, name, command.front());
    auto [reading, writing] = make_pipe();
    const auto pipe = [&] {
      return pump_.add_pipe([this, &host](auto line) { on_line(host, line); });
    };
    host.process.emplace(job ? command : guarded(job_, command),
                         SpawnOptions{{}, std::move(reading), pipe(), pipe()});
    if (job) host.lifeline.emplace(std::move(writing), std::move(*job));
  }

  // Returns once all have exited. With a deadline, each must have its server up by then.
  v1::Verdict wait(std::optional<Clock::time_point> ready_by) {
    while (verdict_.status() == 0 && !all_exited()) {
      pump_.pump(kTick);
      if (stop_signal()) note(1, "");
      for (Host& host : hosts_) {
        if (ready_by && !host.ready && Clock::now() > *ready_by) {
          note(1, host_label(job_, host.rank) +
                      ": its server did not start in time; see --start-timeout");
        }
      }
    }
    for (Host& host : hosts_) host.lifeline.reset();
    // A host whose server is up has trainers to stop. Others, and copies, can be ended sooner.
    const auto deadline = Clock::now() + time_to_stop(job_) + kHostMargin;
    for (Host& host : hosts_) {
      if (!host.ready) host.process->stop({});
    }
    while (!all_exited() && Clock::now() < deadline) pump_.pump(kTick);
    pump_.drain();
    return verdict_;
  }

 private:
  struct Host {
    uint32_t rank;
    std::string name;
    std::string program;
    std::optional<Lifeline> lifeline;
    std::optional<ChildProcess> process;
    std::string last_line;  // The last that the process itself printed, not its trainers.
    bool ready = false;
    bool exited = false;
  };

  void on_line(Host& host, std::string_view line) {
    v1::HostReport report;
    if (!from_line(line, report)) {
      if (!trim(line).empty()) host.last_line = line;
      return output_.write(host.name, host.rank, "host", Stream::kErrors, line);
    }
    host.ready |= report.server_ready();
    if (report.has_failure()) note(report.failure().status(), report.failure().cause());
    if (!report.has_line()) return;
    output_.write(host.name, host.rank, report.line().source(),
                  report.line().is_error() ? Stream::kErrors : Stream::kOutput,
                  report.line().text());
  }

  bool all_exited() {
    for (Host& host : hosts_) {
      if (host.exited || !host.process->has_exited()) continue;
      host.exited = true;
      pump_.drain();
      const Ending ending = host.process->stop({});
      if (ending.status() == 0 && (host.ready || host.program == "rsync")) continue;
      note(std::max(ending.status(), 1),
           std::format("{}: {} {}{}{}", host_label(job_, host.rank),
                       std::filesystem::path(host.program).filename().string(), ending.text(),
                       host.last_line.empty() ? "" : ": ", host.last_line));
    }
    return std::ranges::all_of(hosts_, &Host::exited);
  }

  // Records the first failure. If the launcher got a stop signal, that is the real cause.
  void note(int status, const std::string& cause) {
    if (verdict_.status() != 0) return;
    const int signal = stop_signal();
    verdict_ = signal ? make_verdict(128 + signal,
                                     std::format("stopped by a signal ({})", strsignal(signal)))
                      : make_verdict(status, cause);
    say(verdict_.cause());
  }

  const v1::Job& job_;
  JobOutput& output_;
  LinePump pump_;
  std::list<Host> hosts_;
  v1::Verdict verdict_;
};

int copy_to_hosts(const v1::Job& job, const std::vector<HostPlan>& plans, JobOutput& output) {
  HostProcesses copies(job, output);
  for (uint32_t rank = 0; rank < plans.size(); ++rank)
    copies.start(rank, plans[rank].name, *plans[rank].copy, std::nullopt);
  return copies.wait(std::nullopt).status();
}

// Rejects a destination that holds another partitioning. The file names are the same, so the copy
// would overwrite files that its readers use.
int check_hosts_copies(const v1::Job& job, const LaunchOptions& options,
                       const std::vector<HostPlan>& plans, JobOutput& output) {
  namespace fs = std::filesystem;
  const struct Scratch {
    ~Scratch() {
      std::error_code ignored;
      fs::remove_all(path, ignored);
    }
    fs::path path = fs::temp_directory_path() / ("graphfeed-sync-" + random_hex());
  } fetched;
  fs::create_directory(fetched.path);
  std::vector<HostPlan> fetches = plans;
  for (uint32_t rank = 0; rank < plans.size(); ++rank) {
    fetches[rank].copy = options.shell.fetch_manifest(
        plans[rank].local ? std::nullopt : std::optional(plans[rank].name), job.folder(),
        fetched.path / std::to_string(rank));
  }
  if (const int status = copy_to_hosts(job, fetches, output)) return status;
  for (uint32_t rank = 0; rank < plans.size(); ++rank) {
    const std::string copy = (fetched.path / std::to_string(rank)).string() + job.folder();
    if (!fs::exists(copy + "/" + file_names::kManifest)) continue;
    within(host_label(job, rank), [&] {
      if (has_grown_from(*options.copy_from, read_manifest(copy))) return;
      refuse(
          "its {} is not a version of this folder, but comes from another run of the partitioner "
          "or "
          "another append; give --to a new folder",
          quote(job.folder()));
    });
  }
  return 0;
}

}  // namespace

int send_to_hosts(const v1::Job& job, const LaunchOptions& options) {
  // A version that is appended between the two passes would arrive without its files.
  const UniqueFd writers_wait = lock_shared(options.copy_from.value());
  catch_stop_signals(time_to_stop(job) + 2 * kHostMargin);
  JobOutput output(std::nullopt);
  const std::vector<HostPlan> plans = plan_hosts(job, options);
  if (const int status = check_hosts_copies(job, options, plans, output)) return status;
  if (const int status = copy_to_hosts(job, plan_hosts(job, options, false), output)) return status;
  if (const int status = copy_to_hosts(job, plans, output)) return status;
  say(std::format("every host has version {} in {}", read_manifest(*options.copy_from).version(),
                  quote(job.folder())));
  return 0;
}

int launch(v1::Job job, const LaunchOptions& options) {
  const Clock::time_point started = Clock::now();
  const std::vector<HostPlan> plans = plan_hosts(job, options);
  if (options.dry_run) {
    print_plan(job, options, plans);
    return 0;
  }
  catch_stop_signals(time_to_stop(job) + 2 * kHostMargin);
  add_environment(job);
  const std::string log_folder = options.log_folder.value_or("graphfeed-logs/" + job.name());
  JobOutput output(log_folder);

  if (options.copy_from) {
    const UniqueFd writers_wait = lock_shared(*options.copy_from);
    if (const int status = copy_to_hosts(job, plans, output)) return status;
  }

  HostProcesses hosts(job, output);
  for (uint32_t rank = 0; rank < plans.size(); ++rank) {
    job.set_host_rank(rank);
    hosts.start(rank, plans[rank].name, plans[rank].command, to_line(job));
  }
  const v1::Verdict verdict = hosts.wait((options.copy_from ? Clock::now() : started) +
                                         std::chrono::milliseconds(job.start_timeout_ms()));
  // The cause is repeated, because the other ranks' last output may have buried it.
  if (verdict.status() != 0)
    say(std::format("the job failed: {}; logs are in {}", verdict.cause(), quote(log_folder)));
  return verdict.status();
}

}  // namespace graphfeed
