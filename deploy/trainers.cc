#include "graphfeed/deploy/trainers.h"

#include <sched.h>

#include <algorithm>
#include <format>

#include "graphfeed/deploy/guard.h"
#include "graphfeed/proto/rpc/network.h"

namespace graphfeed {
namespace {

using Variables = std::map<std::string, std::string>;

// Half of the cores, as DistDGL's launcher does. The rest are the samplers'.
uint32_t default_threads(uint32_t trainers) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return 1;
  return std::max<uint32_t>(CPU_COUNT(&cores) / 2 / trainers, 1);
}

// For a script that is written for DistDGL. See docs/guides/distdgl.md.
void add_distdgl_variables(const v1::Job& job, Variables& variables) {
  const char* setting = std::getenv("GRAPHFEED_DISTDGL");
  if (setting && std::string_view(setting) == "0") return;
  variables["GRAPHFEED_LAUNCHED"] = "1";
  variables["DGL_NUM_SAMPLER"] = std::to_string(job.samplers() / job.trainers());
  if (!job.dgl_config().empty()) variables["DGL_CONF_PATH"] = job.dgl_config();
  // A Python with Graphfeed's wheel removes this variable at startup. In any other Python, DGL's
  // `initialize` fails to parse it and shows the text, instead of running in standalone mode.
  variables["DGL_GROUP_ID"] =
      "this Python has not loaded Graphfeed; install the wheel in it, or set GRAPHFEED_DISTDGL=0 "
      "for the launcher";
}

Variables shared_variables(const v1::Job& job, const std::string& server_address,
                           uint32_t master_port, uint32_t attempt) {
  const std::string world_size = std::to_string(job.hosts_size() * job.trainers());
  Variables variables{{"WORLD_SIZE", world_size},
                      {"ROLE_WORLD_SIZE", world_size},
                      {"ROLE_NAME", "default"},
                      {"LOCAL_WORLD_SIZE", std::to_string(job.trainers())},
                      {"GROUP_RANK", std::to_string(job.host_rank())},
                      {"GROUP_WORLD_SIZE", std::to_string(job.hosts_size())},
                      {"MASTER_ADDR", Address::parse(job.hosts(0)).host},
                      {"MASTER_PORT", std::to_string(master_port)},
                      {"TORCHELASTIC_RUN_ID", job.name()},
                      {"TORCHELASTIC_RESTART_COUNT", std::to_string(attempt)},
                      {"TORCHELASTIC_MAX_RESTARTS", std::to_string(job.trainer_restarts())},
                      {"TORCHELASTIC_USE_AGENT_STORE", "False"},
                      {"GRAPHFEED_ADDRESS", server_address},
                      {"GRAPHFEED_JOB", job.name()}};
  if (job.omp_threads() > 0) variables["OMP_NUM_THREADS"] = std::to_string(job.omp_threads());

  const auto unless_set = [&](const char* name, const std::string& value) {
    if (!std::getenv(name)) variables.emplace(name, value);
  };
  unless_set("OMP_NUM_THREADS", std::to_string(default_threads(job.trainers())));
  unless_set("PYTHONUNBUFFERED", "1");
  // Gloo would use the machine's name, which often resolves to loopback or another network.
  const Address own = Address::parse(server_address);
  auto interface = own.is_loopback() ? "lo" : interface_of(own.host);
  if (!interface)
    interface = interface_toward(
        Address::parse(job.hosts(job.host_rank() == 0 ? job.hosts_size() - 1 : 0)));
  if (interface) unless_set("GLOO_SOCKET_IFNAME", *interface);
  add_distdgl_variables(job, variables);
  return variables;
}

}  // namespace

Trainers::Trainers(const v1::Job& job, const std::string& server_address, uint32_t master_port,
                   uint32_t attempt, LinePump& pump, Reporter& reporter)
    : host_label_(host_label(job, job.host_rank())), time_to_stop_(time_to_stop(job)), pump_(pump) {
  const std::vector<std::string> command = guarded(job, job.command());
  Variables variables = shared_variables(job, server_address, master_port, attempt);
  for (uint32_t local_rank = 0; local_rank < job.trainers(); ++local_rank) {
    const uint32_t rank = job.host_rank() * job.trainers() + local_rank;
    variables["RANK"] = variables["ROLE_RANK"] = std::to_string(rank);
    variables["LOCAL_RANK"] = std::to_string(local_rank);
    const auto pipe_for = [&](Stream stream) {
      return pump.add_pipe([&reporter, stream, source = "rank " + std::to_string(rank)](auto line) {
        reporter.line(source, stream, line);
      });
    };
    trainers_.emplace_back(
        rank, command,
        SpawnOptions{variables, {}, pipe_for(Stream::kOutput), pipe_for(Stream::kErrors)});
  }
}

void Trainers::ask_to_stop(bool interrupted) {
  if (!stop_by_) stop_by_ = std::chrono::steady_clock::now() + time_to_stop_;
  for (Trainer& trainer : trainers_) {
    if (interrupted) trainer.guard.socket().send("interrupt");
    trainer.guard.ask_to_stop();
  }
}

bool Trainers::have_stopped() const {
  return std::chrono::steady_clock::now() >= stop_by_ ||
         std::ranges::all_of(trainers_,
                             [](const Trainer& each) { return each.guard.has_exited(); });
}

Trainers::~Trainers() {
  ask_to_stop();
  // A trainer that prints as it stops would block if nobody read.
  while (!have_stopped()) pump_.pump(kTick);
  pump_.drain();
}

std::optional<v1::Verdict> Trainers::verdict() {
  for (Trainer& trainer : trainers_) {
    if (trainer.ended || !trainer.guard.socket().wait_readable({})) continue;
    trainer.ended = true;
    const auto report = trainer.guard.socket().receive();
    const Ending ending =
        report ? Ending{std::stoi(report->bytes)} : trainer.guard.stop(time_to_stop_);
    if (ending.status() == 0) continue;
    return make_verdict(ending.status(),
                        std::format("{}: rank {} {}", host_label_, trainer.rank, ending.text()));
  }
  const bool all_ended = std::ranges::all_of(trainers_, &Trainer::ended);
  return all_ended ? std::optional(v1::Verdict()) : std::nullopt;
}

}  // namespace graphfeed
