#include "graphfeed/deploy/host.h"

#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>

#include "graphfeed/common/text.h"
#include "graphfeed/common/version.h"
#include "graphfeed/deploy/guard.h"
#include "graphfeed/deploy/host_peers.h"
#include "graphfeed/deploy/lifeline.h"
#include "graphfeed/deploy/network.h"
#include "graphfeed/deploy/stop_signal.h"
#include "graphfeed/deploy/trainers.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/trainer_client/private_servers.h"

namespace graphfeed {
namespace {

// How long a host that is done keeps its server up for others to learn why.
constexpr std::chrono::seconds kFarewell{2};

void enter_job(const v1::Job& job) {
  if (job.version() != kVersion) {
    refuse("it has Graphfeed {}, and the launcher has {}", kVersion, quote(job.version()));
  }
  if (chdir(job.workspace().c_str()) != 0)
    fail_errno("cannot enter the workspace {}", quote(job.workspace()));
  setenv("PWD", job.workspace().c_str(), 1);
  if (!job.path().empty()) {
    const char* own = std::getenv("PATH");
    setenv("PATH", (own && own != job.path() ? job.path() + ":" + own : job.path()).c_str(), 1);
  }
  for (const std::string& setting : job.environment()) {
    const size_t equals = setting.find('=');
    setenv(setting.substr(0, equals).c_str(), setting.substr(equals + 1).c_str(), 1);
  }
}

std::vector<std::string> server_arguments(const v1::Job& job, const Address& address) {
  std::vector<std::string> arguments{
      "--share", std::to_string(job.host_rank()), std::to_string(job.hosts_size()),
      "--listen=" + listen_address(address).to_string(),
      "--num-samplers=" + std::to_string(std::max(job.samplers(), 1U))};
  if (job.has_ring_memory())
    arguments.push_back("--ring-memory=" + std::to_string(job.ring_memory()));
  arguments.push_back("--cache-memory=" + std::to_string(job.cache_memory()));
  if (job.insecure()) arguments.emplace_back("--insecure");
  return arguments;
}

class Host {
 public:
  Host(const v1::Job& job, Reporter& reporter) : job_(job), reporter_(reporter) {}

  int run() {
    v1::Verdict verdict;
    try {
      start();
      verdict = supervise();
    } catch (const std::exception& exception) {
      verdict =
          make_verdict(stop_signal() ? 128 + stop_signal() : 1,
                       host_label(job_, job_.host_rank()) + ": " + as_error(exception).what());
    }
    pump_.drain();
    if (verdict.status() != 0) reporter_.failure(verdict);
    finish(verdict);
    return verdict.status();
  }

 private:
  void tick() {
    pump_.pump(kTick);
    if (stop_signal())
      fail(ErrorCode::kUnavailable, "stopped by a signal ({})", strsignal(stop_signal()));
  }

  v1::HostCard make_card(const Address& address) const {
    v1::HostCard card;
    card.set_version(job_.version());
    card.set_job(job_.name());
    card.set_host_rank(job_.host_rank());
    card.set_host_count(job_.hosts_size());
    card.set_trainers(job_.trainers());
    card.set_partitioning_id(read_manifest(job_.folder()).partitioning_id);
    if (job_.host_rank() == 0) {
      // PyTorch's store listens on every interface.
      const Address master{address.is_loopback() ? address.host : "0.0.0.0",
                           static_cast<uint16_t>(job_.master_port())};
      card.set_master_port(find_free_port(master));
    }
    return card;
  }

  void start() {
    enter_job(job_);
    Address address = Address::parse(job_.hosts(static_cast<int>(job_.host_rank())));
    v1::ServerPeers introduction;
    *introduction.mutable_card() = make_card(address);
    *introduction.mutable_addresses() = job_.hosts();

    const auto on_line = [this](auto line) { reporter_.line("server", Stream::kErrors, line); };
    server_.emplace(
        client::server_command(job_.folder(), server_arguments(job_, address)),
        SpawnOptions{.output = pump_.add_pipe(on_line), .errors = pump_.add_pipe(on_line)});
    address.port = Address::parse(client::wait_for_address(*server_, [this] { tick(); })).port;
    server_->socket().send(introduction.SerializeAsString());
    reporter_.server_ready();

    peers_.emplace(job_, address.to_string());
    const v1::HostCard first = peers_->meet(introduction.card(), [this] { tick(); });
    trainers_.emplace(job_, address.to_string(), first.master_port(), pump_, reporter_);
  }

  v1::Verdict supervise() {
    for (;; tick()) {
      if (server_->has_exited())
        fail(ErrorCode::kUnavailable, "its server {}", server_->stop({}).text());
      const std::optional<v1::Verdict> own = trainers_->verdict();
      if (own && own->status() != 0) return *own;
      // This host's server stays up, since other hosts' trainers may still need its partitions.
      if (own) peers_->announce(*own);
      const std::optional<v1::Verdict> others = peers_->verdict();
      if (others && (others->status() != 0 || own)) return *others;
    }
  }

  void finish(const v1::Verdict& verdict) {
    if (trainers_) trainers_->ask_to_stop(verdict.status() == 128 + SIGINT);
    if (!peers_ && !reporter_.has_launcher()) abort_job(job_, verdict);
    if (peers_) peers_->announce(verdict);
    // A host that failed to meet the others stays a moment too, so that they find out the same.
    const auto deadline = std::chrono::steady_clock::now() + kFarewell;
    while (peers_ && !peers_->all_heard() && std::chrono::steady_clock::now() < deadline) {
      peers_->verdict();
      pump_.pump(kTick);
    }
    trainers_.reset();
    if (server_) server_->stop(kFarewell);
    pump_.drain();
  }

  const v1::Job& job_;
  Reporter& reporter_;
  LinePump pump_;
  std::optional<ChildProcess> server_;
  std::optional<HostPeers> peers_;
  std::optional<Trainers> trainers_;
};

}  // namespace

int run_host(const v1::Job& job, Reporter& reporter) {
  catch_stop_signals(time_to_stop(job) + 2 * kFarewell);
  if (reporter.has_launcher()) watch_lifeline();
  return Host(job, reporter).run();
}

int run_launched_host() {
  std::string line;
  v1::Job job;
  if (!std::getline(std::cin, line) || !from_line(line, job) ||
      std::cmp_greater_equal(job.host_rank(), job.hosts_size())) {
    refuse("no job came from the launcher");
  }
  Reporter reporter = Reporter::to_launcher();
  return run_host(job, reporter);
}

}  // namespace graphfeed
