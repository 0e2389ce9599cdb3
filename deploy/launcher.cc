#include "graphfeed/deploy/launcher.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <future>
#include <list>

#include "graphfeed/common/child_process.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/deploy/grace.h"
#include "graphfeed/deploy/line_pump.h"
#include "graphfeed/deploy/network.h"
#include "graphfeed/deploy/reporter.h"
#include "graphfeed/deploy/stop_signal.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/proto/access.h"

namespace graphfeed {
namespace {

using Clock = std::chrono::steady_clock;

// What the launcher runs for one host.
struct HostPlan {
  std::string name;
  Command command;
  std::optional<Command> copy;
};

std::vector<HostPlan> plan_hosts(const v1::Job& job, const LaunchOptions& options) {
  const std::string program = find_program("graphfeed");
  // A name that does not resolve can take many seconds to say so.
  std::vector<std::future<bool>> is_local;
  for (const std::string& host : job.hosts()) {
    is_local.push_back(std::async(std::launch::async, is_this_machine, Address::parse(host)));
  }
  std::vector<HostPlan> plans;
  for (uint32_t rank = 0; rank < is_local.size(); ++rank) {
    HostPlan& plan = plans.emplace_back(Address::parse(job.hosts(static_cast<int>(rank))).host);
    const bool local = is_local[rank].get();
    plan.command = {local ? program : options.remote_program.value_or(program), "host",
                    "--launched"};
    if (!local) plan.command = options.shell.run(plan.name, plan.command);
    if (!options.copy_from) continue;
    const auto parts =
        even_run(read_manifest(*options.copy_from).partition_count, is_local.size(), rank);
    plan.copy = options.shell.copy(*options.copy_from, parts,
                                   local ? std::nullopt : std::optional(plan.name), job.folder());
  }
  return plans;
}

void print_plan(const v1::Job& job, const std::vector<HostPlan>& plans) {
  std::string text = std::format("workspace {}\npartitions {}\ncommand {}\n",
                                 shell_line({job.workspace()}), shell_line({job.folder()}),
                                 shell_line({job.command().begin(), job.command().end()}));
  for (uint32_t rank = 0; rank < plans.size(); ++rank) {
    text += std::format("host {}: server at {}, {} samplers, ranks {} to {}\n", rank,
                        job.hosts(static_cast<int>(rank)), std::max(job.samplers(), 1U),
                        rank * job.trainers(), (rank + 1) * job.trainers() - 1);
    if (plans[rank].copy) text += "  " + shell_line(*plans[rank].copy) + "\n";
    text += "  " + shell_line(plans[rank].command) + "\n";
  }
  std::fputs(text.c_str(), stdout);
}

// Gives the hosts a token, and those of the launcher's variables that say where things are.
void add_environment(v1::Job& job) {
  const auto given = job.environment();
  job.clear_environment();
  if (!job.insecure() && rpc::Access::from_environment().token.empty()) {
    job.add_environment(std::string(rpc::kTokenVariable) + "=" + random_hex() + random_hex());
  }
  for (const char* name : {rpc::kTokenVariable, rpc::kTlsCaVariable, rpc::kTlsCertVariable,
                           rpc::kTlsKeyVariable, "PYTHONPATH", "OMP_NUM_THREADS"}) {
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

  void start(uint32_t rank, const std::string& name, const Command& command, std::string input) {
    Host& host = hosts_.emplace_back(rank, name, command.front(), std::move(input));
    auto [reading, writing] = make_pipe();
    fcntl(writing.get(), F_SETFL, O_NONBLOCK);
    host.input = std::move(writing);
    const auto pipe = [&] {
      return pump_.add_pipe([this, &host](auto line) { on_line(host, line); });
    };
    host.process.emplace(command, SpawnOptions{{}, std::move(reading), pipe(), pipe()});
  }

  // Returns once all have exited. With a deadline, each must have its server up by then.
  v1::Verdict wait(std::optional<Clock::time_point> ready_by) {
    while (verdict_.status() == 0 && !all_exited()) {
      pump_.pump(kTick);
      if (stop_signal())
        note(128 + stop_signal(),
             std::format("stopped by a signal ({})", strsignal(stop_signal())));
      for (Host& host : hosts_) {
        const ssize_t sent = host.unsent.empty()
                                 ? 0
                                 : write(host.input.get(), host.unsent.data(), host.unsent.size());
        host.unsent.erase(0, std::max<ssize_t>(sent, 0));
        if (ready_by && !host.ready && Clock::now() > *ready_by) {
          note(1, host_label(job_, host.rank) +
                      ": its server did not start in time; see --start-timeout");
        }
      }
    }
    for (Host& host : hosts_) host.input = {};
    // A host whose server is up has trainers to stop. Others, and copies, can be ended sooner.
    const auto deadline = Clock::now() + kTrainerGrace + std::chrono::seconds(7);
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
    std::string unsent;
    UniqueFd input;
    std::optional<ChildProcess> process;
    std::string last_line;  // Of its own, as against its trainers'.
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

  void note(int status, const std::string& cause) {
    if (verdict_.status() != 0) return;
    verdict_ = make_verdict(status, cause);
    say(cause);
  }

  const v1::Job& job_;
  JobOutput& output_;
  LinePump pump_;
  std::list<Host> hosts_;
  v1::Verdict verdict_;
};

}  // namespace

int launch(v1::Job job, const LaunchOptions& options) {
  const Clock::time_point started = Clock::now();
  const std::vector<HostPlan> plans = plan_hosts(job, options);
  if (options.dry_run) {
    print_plan(job, plans);
    return 0;
  }
  catch_stop_signals();
  add_environment(job);
  const std::string log_folder = options.log_folder.value_or("graphfeed-logs/" + job.name());
  JobOutput output(log_folder);

  if (options.copy_from) {
    HostProcesses copies(job, output);
    for (uint32_t rank = 0; rank < plans.size(); ++rank)
      copies.start(rank, plans[rank].name, *plans[rank].copy, "");
    if (const int status = copies.wait(std::nullopt).status()) return status;
  }

  HostProcesses hosts(job, output);
  for (uint32_t rank = 0; rank < plans.size(); ++rank) {
    job.set_host_rank(rank);
    hosts.start(rank, plans[rank].name, plans[rank].command, to_line(job));
  }
  const v1::Verdict verdict = hosts.wait((options.copy_from ? Clock::now() : started) +
                                         std::chrono::milliseconds(job.start_timeout_ms()));
  // Said again because other ranks' dying words may have buried it.
  if (verdict.status() != 0)
    say(std::format("the job failed: {}; logs are in {}", verdict.cause(), quote(log_folder)));
  return verdict.status();
}

}  // namespace graphfeed
